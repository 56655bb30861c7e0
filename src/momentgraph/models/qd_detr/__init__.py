"""QD-DETR (Moon et al., 2023), a baseline for grounding."""
