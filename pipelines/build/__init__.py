"""The driver and the workers of a build: plan, extract, pack, commit."""
