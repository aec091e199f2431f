"""Defaults that --help shows, and so must be quick to import."""

from faultfarm.model.costs import COST_METRICS

DEFAULT_BUDGET = 200  # seconds of a comparison's rounds on each architecture
DEFAULT_MIN_EFFECT = 0.03
DEFAULT_COST_EFFECT = 0.01  # the same for instructions and shared writes


def default_effect(metric: str) -> float:
    return DEFAULT_COST_EFFECT if metric in COST_METRICS else DEFAULT_MIN_EFFECT
