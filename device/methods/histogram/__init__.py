"""The published histogram spotter, as stages that listen."""
