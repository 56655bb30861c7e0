"""Questions about one new video, answered by the code that the stages run."""
