"""The runtimes that run graphs."""
