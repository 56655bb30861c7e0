"""Both tasks' scores, and paired comparisons of models."""
