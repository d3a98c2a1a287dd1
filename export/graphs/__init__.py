"""Recording the stages as graphs, and writing those."""
