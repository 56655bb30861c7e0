"""The two tasks: their examples, batches and evaluation."""
