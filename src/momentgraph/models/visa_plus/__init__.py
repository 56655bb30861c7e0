"""`visa-plus`: a distribution over all spans."""
