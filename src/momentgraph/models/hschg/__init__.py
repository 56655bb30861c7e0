"""HSCHG: open-vocabulary audio-visual events on a heterogeneous graph."""
