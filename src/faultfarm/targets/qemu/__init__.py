"""--target qemu: guests on this host."""

from faultfarm.targets.qemu.target import QemuTarget

__all__ = ["QemuTarget"]
