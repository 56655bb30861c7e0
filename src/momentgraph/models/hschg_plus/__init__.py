"""`hschg-plus`: events from each class's similarity curves."""
