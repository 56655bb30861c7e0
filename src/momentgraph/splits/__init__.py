"""Train, validation and test assignments, and their audit."""
