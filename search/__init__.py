"""Finding words in recordings by spoken example, and learning from the finds."""
