"""VSLNet (Zhang et al., 2020), a baseline for grounding."""
