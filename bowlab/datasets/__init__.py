"""Sets of images, and where they come from."""
