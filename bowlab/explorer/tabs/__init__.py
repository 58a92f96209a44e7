"""A module for each tab. The view shows its `pane`, and a figure shows its `parts`."""
