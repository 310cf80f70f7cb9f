"""One method a file. The registry finds each file's METHODS."""
