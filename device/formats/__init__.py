"""What is stored, and how it is written safely."""
