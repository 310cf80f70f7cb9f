"""One HTML page that shows what a data set holds, and what in it may be wrong."""
