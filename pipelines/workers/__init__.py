"""The child processes that decode and detect, for builds and for prediction."""
