"""The public Spotter, and the loops over it."""
