"""From samples of several kernels to what changed. See docs/reference/statistics.md."""
