"""Frames and samples by presentation time, in bounded memory."""
