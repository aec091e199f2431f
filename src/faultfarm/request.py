"""What the user asked for: all that it takes to repeat a run."""

import shlex
from typing import Literal, Self

from pydantic import ConfigDict, Field

from faultfarm.data_model import DataModel

Flavor = Literal["perf", "debug", "kasan"]
Accel = Literal["auto", "kvm", "tcg"]

DEFAULT_SOURCE = "debian:6.12"
DEFAULT_SERIES = ("controls", "delays", "spf")
DEFAULT_SUITES = ("smoke", "stress", "hugetlb", "numa")


class KernelRequest(DataModel):
    model_config = ConfigDict(frozen=True)

    source: str = DEFAULT_SOURCE
    rev: str | None = None
    series: tuple[str, ...] = DEFAULT_SERIES
    patches: tuple[str, ...] = ()
    flavor: Flavor = "debug"
    kconfig: tuple[str, ...] = ()
    append: str = ""
    allow_unbuilt: bool = Field(False, repr=False)  # the repr keys a bisection's journal

    def options(self) -> list[tuple[str, object]]:
        return [
            ("--source", self.source),
            ("--rev", self.rev),
            *(("--series", name) for name in self.series or ["none"]),
            *(("--patch", path) for path in self.patches),
            ("--flavor", self.flavor),
            *(("--kconfig", item) for item in self.kconfig),
            ("--append", self.append or None),
        ]


class Request(DataModel):
    model_config = ConfigDict(frozen=True)

    kernel: KernelRequest = KernelRequest()
    arches: tuple[str, ...]
    target: str = "qemu"
    tags: tuple[str, ...] = ()
    priority: int | None = None
    accel: Accel = "auto"
    rootfs: str = "debian"
    buildroot: str | None = None
    buildroot_config: tuple[str, ...] = ()
    cpus: int | None = None
    nodes: int | None = None
    memory_mib: int | None = None
    suites: tuple[str, ...] = DEFAULT_SUITES
    keyword: str | None = None
    seed: int = 0
    is_seed_drawn: bool = Field(False, exclude=True, repr=False)  # so another would do as well
    fail_fast: bool = False

    def with_kernel(self, **changes: object) -> Self:
        return self.model_copy(update={"kernel": self.kernel.model_copy(update=changes)})

    def command(self) -> str:
        options = [
            *self.kernel.options(),
            *(("--arch", name) for name in self.arches),
            ("--target", self.target if self.target != "qemu" else None),
            *(("--tag", tag) for tag in self.tags),
            ("--priority", self.priority),
            ("--accel", self.accel if self.accel != "auto" else None),
            ("--rootfs", self.rootfs if self.rootfs != "debian" else None),
            ("--buildroot", self.buildroot),
            *(("--buildroot-config", item) for item in self.buildroot_config),
            ("--cpus", self.cpus),
            ("--nodes", self.nodes),
            ("--memory", self.memory_mib),
            *(("--suite", name) for name in self.suites),
            ("-k", self.keyword),
            ("--seed", self.seed),
        ]
        words = [str(word) for option in options if option[1] is not None for word in option]
        flags = ["--allow-unbuilt"] * self.kernel.allow_unbuilt + ["--fail-fast"] * self.fail_fast
        return shlex.join(["faultfarm", "run", *words, *flags])
