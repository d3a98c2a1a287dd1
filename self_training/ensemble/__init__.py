"""The published self-training ensemble."""
