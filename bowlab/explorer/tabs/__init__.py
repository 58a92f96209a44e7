"""A module for each tab. Its `pane` is what the view shows, and its `parts` are what a figure does."""
