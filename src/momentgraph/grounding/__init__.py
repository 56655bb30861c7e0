"""Sentence grounding: VISA and its baselines."""
