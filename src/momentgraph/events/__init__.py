"""Open-vocabulary audio-visual events: HSCHG and its baselines."""
