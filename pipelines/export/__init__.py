"""A data set as folders of images and two tables, for other tools."""
