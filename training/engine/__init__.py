"""The one training loop, and what runs a network: devices, ranks, optimisers and batches."""
