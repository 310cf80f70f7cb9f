"""Two people's expressions, slice by slice: typed in a table, or read from a pair's faces."""
