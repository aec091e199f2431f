"""Merging, pinning and pruning."""
