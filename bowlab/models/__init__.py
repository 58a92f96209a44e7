"""The image classifier; saving and loading."""
