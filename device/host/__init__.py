"""What feeds the stages: blocks, back ends, live inputs, and what follows a detection."""
