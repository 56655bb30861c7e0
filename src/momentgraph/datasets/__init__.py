"""One reader for each annotation format, and the demo generator."""
