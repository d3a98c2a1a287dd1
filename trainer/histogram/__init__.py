"""Training the published histogram spotter."""
