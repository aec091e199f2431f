"""Instructions and shared writes for each operation, as a TCG plugin counts them."""

from faultfarm.instruments.costs.instrument import CostsInstrument

__all__ = ["CostsInstrument"]
