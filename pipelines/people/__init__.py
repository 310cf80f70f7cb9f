"""Who is who across a whole data set, by face."""
