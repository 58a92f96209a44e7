"""The cache, files, progress and parallel work."""
