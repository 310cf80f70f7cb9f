"""What a run leaves in its folder, and the scores made from it."""
