"""Learning a keyword again from unlabelled audio."""
