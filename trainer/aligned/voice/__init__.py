"""One voice's takes: the word in them, whether they agree, and their copies."""
