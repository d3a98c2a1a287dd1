"""The commands that find keywords."""
