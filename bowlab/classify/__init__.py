"""Kernels, SVM tuning and metrics, on plain arrays."""
