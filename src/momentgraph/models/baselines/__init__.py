"""The models that the others are measured against."""
