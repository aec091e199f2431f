"""What --arch chooses: an architecture with its config, emulated CPU and boot arguments.

A new architecture is an entry in ARCHES and kernel/config/arch-NAME.config. A variant of one is
derived from it, and is tested only on request.
"""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any

from faultfarm.system.registry import Registry


@dataclass(frozen=True)
class Unwinding:
    """How to walk a stack from outside, given QEMU's register dump."""

    pc: str
    frame: str  # points at the caller's frame pointer
    return_offset: int  # from the frame pointer to a return address
    link: str | None = None  # the return address of a leaf function
    stale_frames: int = 0  # innermost frames whose return slot is a callee's to fill


@dataclass(frozen=True)
class Variant:
    name: str
    base: str  # the architecture, as suites and known failures name it
    aliases: tuple[str, ...]
    triplet: str
    debian: str
    kbuild: str  # ARCH=
    folder: str  # under arch/
    image: str  # in the build tree; its last part is the make target
    qemu: str
    qemu_package: str
    machine: str
    emulated_cpu: str
    console: str  # boot arguments
    unwinding: Unwinding
    sign: str  # a pattern for lines that only its kernels print
    u_boot: int  # its number in an image header
    emulated_arguments: str = ""  # boot arguments that avoid the emulator's flaws
    # The first QEMU that needs no `emulated_arguments`, and the first that can run patched code
    arguments_needless_from: tuple[int, ...] | None = None
    jump_labels_from: tuple[int, ...] | None = None
    qemu_options: tuple[str, ...] = ()  # pairs of an option and its value
    rtc_register: int | None = None  # its address, if QEMU's machine has no rtc-time property
    fragments: tuple[str, ...] = ()  # more config: assignments, or files in kernel/config/
    append: str = ""  # more boot arguments
    reads_back: tuple[tuple[str, str], ...] = ()  # what the guest must report: page_size, mmu
    gigantic_pages: str = ""  # what the emulated CPU needs added for pages of 1 GiB
    memory_mib: int | None = None  # of each guest in QEMU, in place of what its suite asks for
    defconfig: str = "defconfig"
    config_symbol: str = ""  # that only its kernels have
    elf_machine: int = 0
    usual_files: int = 850  # that a build from nothing compiles, with faultfarm's own config
    shared_folder_device: str = "virtio-9p-pci"

    def derive(self, name: str, **changes: Any) -> "Variant":
        return replace(self, **{"name": name, "aliases": (), **changes})

    def is_native(self, machine: str) -> bool:
        """Whether `uname -m` gave its architecture."""
        return machine in (self.base, *ARCHES.get(self.base, self).aliases)

    def tool(self, name: str) -> str:
        return f"{self.triplet}-{name}"


# The default set
ARCHES = {
    arch.name: arch
    for arch in (
        Variant(
            name="x86_64",
            base="x86_64",
            aliases=("amd64", "x86-64"),
            triplet="x86_64-linux-gnu",
            debian="amd64",
            kbuild="x86_64",
            folder="x86",
            image="arch/x86/boot/bzImage",
            qemu="qemu-system-x86_64",
            qemu_package="qemu-system-x86",
            machine="q35",
            emulated_cpu="qemu64",
            gigantic_pages=",+pdpe1gb",
            # A busy host can delay the timer enough to fail the boot-time check.
            console="console=ttyS0 earlyprintk=ttyS0 no_timer_check",
            unwinding=Unwinding(pc="RIP", frame="RBP", return_offset=8),
            sign=r"x86/fpu:|BIOS-e820:|RIP: 0010:",
            u_boot=24,
            config_symbol="CONFIG_X86_64",
            elf_machine=62,
            usual_files=1200,
            jump_labels_from=(8, 1),
            # Each emulated CPU would spend a quarter of a second on a poor calibration.
            emulated_arguments="lpj=25000000",
        ),
        Variant(
            name="arm64",
            base="arm64",
            aliases=("aarch64",),
            triplet="aarch64-linux-gnu",
            debian="arm64",
            kbuild="arm64",
            folder="arm64",
            image="arch/arm64/boot/Image",
            qemu="qemu-system-aarch64",
            qemu_package="qemu-system-arm",
            machine="virt,gic-version=max",
            emulated_cpu="cortex-a72",
            console="console=ttyAMA0 earlycon",
            unwinding=Unwinding(pc="PC", frame="X29", return_offset=8, link="X30"),
            sign=r"Booting Linux on physical CPU 0x[0-9a-f]{10}|pstate: [0-9a-f]{8}",
            u_boot=22,
            config_symbol="CONFIG_ARM64",
            elf_machine=183,
            shared_folder_device="virtio-9p-device",
            rtc_register=0x09010000,  # the PL031's count of seconds
        ),
        Variant(
            name="ppc64le",
            base="ppc64le",
            aliases=("ppc64el",),
            triplet="powerpc64le-linux-gnu",
            debian="ppc64el",
            kbuild="powerpc",
            folder="powerpc",
            image="vmlinux",
            qemu="qemu-system-ppc64",
            qemu_package="qemu-system-ppc",
            machine="pseries,x-vof=on",
            emulated_cpu="power9",
            console="console=hvc0",
            unwinding=Unwinding("NIP", "GPR01", return_offset=16, link="LR", stale_frames=1),
            sign=r"radix-mmu:|hash-mmu:|NIP: +c0",
            u_boot=7,
            defconfig="ppc64le_defconfig",
            config_symbol="CONFIG_PPC64",
            elf_machine=21,
            # Before 9.1, QEMU's tlbie does not wait for the other CPUs, and writes get lost.
            emulated_arguments="disable_tlbie",
            arguments_needless_from=(9, 1),
            # Any variable makes QEMU format the NVRAM. Linux logs errors about a blank one.
            qemu_options=("-prom-env", "oem-banner=faultfarm"),
        ),
    )
}


VARIANTS = Registry(
    "architecture",
    [
        *ARCHES.values(),
        ARCHES["arm64"].derive(
            "arm64-64k",
            fragments=("CONFIG_ARM64_64K_PAGES=y",),
            append="default_hugepagesz=2M",  # not 512 MiB, of which a guest could hold none
            memory_mib=6144,  # with less, no node has a transparent huge page of 512 MiB
            reads_back=(("page_size", "65536"),),
        ),
        ARCHES["arm64"].derive(
            "arm64-16k",
            emulated_cpu="neoverse-n1",  # the Cortex-A72 has no 16 KiB granule
            fragments=("CONFIG_ARM64_16K_PAGES=y",),
            reads_back=(("page_size", "16384"),),
        ),
        ARCHES["ppc64le"].derive(
            "ppc64le-hash",
            machine="pseries,x-vof=on,cap-hpt-max-page-size=16M",
            fragments=("CONFIG_PPC_64S_HASH_MMU=y",),
            append="disable_radix",
            emulated_arguments="",  # the hash MMU cannot do without tlbie
            memory_mib=4096,  # its huge pages are of 16 MiB
            reads_back=(("mmu", "hash"),),
        ),
    ],
)


def find_arch(name: str) -> Variant:
    wanted = name.strip().lower()
    return VARIANTS.find(next((a.name for a in ARCHES.values() if wanted in a.aliases), name))


def arch_names(names: Iterable[str]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(find_arch(part).name for name in names for part in name.split(",")))
