"""Refinement by correlation clustering: §4 of the CPM paper."""
