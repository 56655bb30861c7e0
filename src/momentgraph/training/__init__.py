"""The training loop and the model folder, for both tasks."""
