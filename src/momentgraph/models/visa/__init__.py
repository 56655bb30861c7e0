"""VISA and ASSL: compositional grounding by cross-graph reasoning."""
