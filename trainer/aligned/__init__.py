"""The default method's training."""
