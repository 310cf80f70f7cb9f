"""Check that training works on this machine: python -m training.check."""
