"""The commands that make keywords and bases."""
