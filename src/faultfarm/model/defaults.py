"""Defaults that --help shows, and so must be quick to import."""

DEFAULT_BUDGET = 200  # seconds of a comparison's rounds on each architecture
DEFAULT_MIN_EFFECT = 0.03
