"""The explorer: its state, its tabs and its saved page."""
