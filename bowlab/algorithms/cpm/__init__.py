"""Cluster Precision Maximisation: §3 of the CPM paper."""
