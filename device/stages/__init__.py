"""Pure functions over a few array operations, which every method and back end shares."""
