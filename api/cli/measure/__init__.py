"""The commands that measure keywords."""
