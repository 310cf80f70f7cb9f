"""What a model must provide, the registry of models, and the files that hold weights."""
