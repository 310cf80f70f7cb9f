"""What the user chooses for a run: the recipe, and how to use the machine."""
