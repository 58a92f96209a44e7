"""The one widget class, and `live`."""
