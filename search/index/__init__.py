"""Recordings, encoded once."""
