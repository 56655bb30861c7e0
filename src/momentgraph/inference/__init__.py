"""Questions about new videos, answered by the code that the stages run."""
