"""Files, hashing, limits, devices and progress."""
