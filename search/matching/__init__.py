"""Comparing a query with stored frames."""
