"""Reading and writing users' spreadsheets."""
