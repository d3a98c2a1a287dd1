"""From recordings to takes, by their energy."""
