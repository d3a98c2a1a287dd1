"""Finding, decoding and mixing audio."""
