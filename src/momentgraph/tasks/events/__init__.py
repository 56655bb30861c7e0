"""Open-vocabulary audio-visual events."""
