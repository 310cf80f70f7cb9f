"""Finding sources and their labels, one layout a file."""
