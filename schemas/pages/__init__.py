"""What the data set's page and the run's page share: the frame around them, and pictures of stored faces."""
