"""Generated videos of coloured shapes that move and sound, saved as a user would bring them."""
