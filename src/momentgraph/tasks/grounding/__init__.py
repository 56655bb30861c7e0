"""Sentence grounding."""
