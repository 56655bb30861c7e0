"""Find moments in video."""
