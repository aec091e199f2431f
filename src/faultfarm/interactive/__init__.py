"""Entering a guest: `exec`, `shell` and `debug`."""
