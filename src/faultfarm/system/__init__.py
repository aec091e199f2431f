"""Processes, locks, files, the cache, the host and text."""
