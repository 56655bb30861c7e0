"""Both tasks' scores, and the baselines that never see the video."""
