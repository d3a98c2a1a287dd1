"""Measuring what listening and enrolment cost."""
