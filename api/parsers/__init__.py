"""The commands' arguments. Nothing here imports NumPy, so that help and usage errors are instant."""
