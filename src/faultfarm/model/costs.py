"""The exact costs of an operation, and the places in the kernel that they come from."""

from typing import NamedTuple

COSTS = "costs"  # the instrument that counts them
INSTRUCTIONS, SHARED_WRITES = "instructions", "shared_writes"
ZONE_INSTRUCTIONS = "zone_instructions"  # left out of the others, and judged as a counter
COST_METRICS = (INSTRUCTIONS, SHARED_WRITES)
COUNTED = (*COST_METRICS, ZONE_INSTRUCTIONS)
# Below this many for each operation, a cost is next to nothing, and has no meaningful ratio.
COST_FLOOR = 0.01
ZONE_FLOOR = 0.05  # the same for the zones' instructions, as a share of the others
# The least change that is reported. Where objects land in cache lines makes smaller ones.
LEAST_SHARED_WRITES = 0.1


class CostSite(NamedTuple):
    functions: tuple[str, ...]  # one that is in the symbol table, and then those inlined in it
    location: str | None = None  # file:line of a shared write
    variable: str | None = None  # what it wrote, if that is static


Profile = dict[CostSite, float]  # for each operation
