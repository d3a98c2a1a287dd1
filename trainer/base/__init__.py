"""The default method's base model, and its training."""
