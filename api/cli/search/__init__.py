"""The commands that search recordings."""
