"""Measuring keywords on labelled audio: metrics, baselines and reports."""
