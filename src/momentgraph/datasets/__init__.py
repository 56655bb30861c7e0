"""One reader for each annotation format, the checks that all share, and the demo generator."""
