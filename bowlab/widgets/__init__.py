"""Linked views over the plots. No algorithm lives here."""
