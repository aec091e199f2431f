"""From samples of several kernels to what changed. docs/compare.md explains the method."""
