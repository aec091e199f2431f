"""Which lines of the kernel run, as a TCG plugin sees it."""

from faultfarm.instruments.coverage.instrument import CoverageInstrument

__all__ = ["CoverageInstrument"]
