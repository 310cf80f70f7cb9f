"""Plain values that every layer shares: the recipe, the targets, and how to use the machine."""
