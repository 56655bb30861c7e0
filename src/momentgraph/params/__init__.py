"""params.yaml: reading it, and what it means for each data set."""
