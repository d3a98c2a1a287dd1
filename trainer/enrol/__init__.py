"""What enrolment does for every method."""
