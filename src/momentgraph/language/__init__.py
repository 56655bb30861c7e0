"""Dependency parsing, semantic roles and word vectors."""
