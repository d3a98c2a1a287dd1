"""The ways of spotting, each in a folder, behind one protocol."""
