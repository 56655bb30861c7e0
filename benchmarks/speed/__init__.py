"""Each feature is a generator of table rows and notes. docs/speed.md gives the method."""
