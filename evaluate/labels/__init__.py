"""Reading labelled audio and saved hits."""
