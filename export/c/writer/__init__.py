"""Recorded graphs as C99: loops over fixed shapes, in memory that is laid out before anything runs."""
