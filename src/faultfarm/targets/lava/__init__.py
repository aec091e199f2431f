"""--target lava:DEVICE_TYPE: a LAVA lab's boards, its server, and the jobs that it is given."""

from faultfarm.targets.lava.target import LavaTarget

__all__ = ["LavaTarget"]
