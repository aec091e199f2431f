"""What a kernel should be able to do. A case fails, and does not skip, if one of these is lost.

The running kernel is never asked: a broken one would answer that there is nothing to test.
"""

import re
from collections.abc import Collection, Mapping, Sequence

_THP = "/sys/kernel/mm/transparent_hugepage"
_SCANNER = "/sys/kernel/debug/sched/numa_balancing"
_UFFD_WP_SINCE = {"x86_64": (5, 7), "arm64": (6, 10)}
_HAVE_SOFT_DIRTY = ("x86_64", "ppc64le")
_HAVE_MINOR_FAULTS = ("x86_64", "arm64")
_INJECTORS = ("FAULT_INJECTION_DEBUG_FS", "FAILSLAB", "FAIL_PAGE_ALLOC")


def expected_features(
    arch: str,
    version: str,
    config: Mapping[str, str],
    series: Sequence[str] = (),
    wanted: Collection[str] = (),
) -> tuple[str, ...]:
    """Names that the guest's programs know, and files that cases write to.

    `wanted` are the options that the fragments turn on, which a patch to a Kconfig file may drop.
    """

    def on(*names: str) -> bool:
        return all(config.get(f"CONFIG_{name}") == "y" for name in names)

    def is_due(name: str, is_possible: bool) -> bool:
        return on(name) or (is_possible and f"CONFIG_{name}" in wanted)

    release = tuple(map(int, re.findall(r"\d+", version)))
    # Not by HAVE_ARCH_* alone, which a patch can lose together with the feature.
    can_protect = on("HAVE_ARCH_USERFAULTFD_WP") or release >= _UFFD_WP_SINCE.get(arch, (999,))
    has_markers = is_due(
        "PTE_MARKER_UFFD_WP", on("USERFAULTFD") and can_protect and release >= (5, 19)
    )
    has_soft_dirty = is_due(
        "MEM_SOFT_DIRTY", arch in _HAVE_SOFT_DIRTY and on("CHECKPOINT_RESTORE", "PROC_FS")
    )
    has_lost_soft_dirty = arch in _HAVE_SOFT_DIRTY and not on("HAVE_ARCH_SOFT_DIRTY")
    has_mthp = on("TRANSPARENT_HUGEPAGE") and release >= (6, 8)
    has_scanner = on("NUMA_BALANCING", "DEBUG_FS_ALLOW_ALL") and (
        release >= (6, 15) or (on("SCHED_DEBUG") and release >= (5, 13))
    )
    ram_disks = int(config.get("CONFIG_BLK_DEV_RAM_COUNT", 0)) * on("BLK_DEV_RAM", "DEVTMPFS")
    has_uffd, has_thp = on("USERFAULTFD"), on("TRANSPARENT_HUGEPAGE")
    has_debugfs = on("DEBUG_FS_ALLOW_ALL")
    has_vma_locks = on("SMP") and release >= (6, 4) and not on("NO_PER_VMA_LOCK")
    features = {
        "hugetlb": on("HUGETLBFS"),
        "ram-disk": ram_disks >= 1,
        "second-ram-disk": ram_disks >= 2,
        "ext4": on("EXT4_FS"),
        "fault-path": "controls" in series and not on("NO_PER_VMA_LOCK"),
        "vma-lock-stats": is_due("PER_VMA_LOCK_STATS", has_vma_locks),
        "uffd-wp": on("USERFAULTFD") and can_protect,
        "uffd-wp-shared": has_markers,
        "uffd-wp-unpopulated": has_markers and release >= (6, 4),
        "userfaultfd": has_uffd,
        "uffd-wp-async": has_markers and release >= (6, 7),
        "uffd-minor": has_uffd and arch in _HAVE_MINOR_FAULTS and release >= (5, 14),
        "uffd-poison": has_uffd and release >= (6, 6),
        "uffd-move": has_uffd and release >= (6, 8),
        "PAGEMAP_SCAN": on("PROC_PAGE_MONITOR") and release >= (6, 7),
        "mseal": release >= (6, 10),
        "MAP_DROPPABLE": release >= (6, 11),
        "guard-pages": on("ADVISE_SYSCALLS") and release >= (6, 13),
        "ksm": on("KSM", "ADVISE_SYSCALLS"),
        "zswap": on("ZSWAP"),
        "loop-device": on("BLK_DEV_LOOP") and config.get("CONFIG_BLK_DEV_LOOP_MIN_COUNT") != "0",
        "memory.reclaim": on("MEMCG") and release >= (5, 19),
        "long-term-pins": has_debugfs and on("GUP_TEST") and release >= (6, 2),
        "test-hmm": on("TEST_HMM"),
        "hwpoison": has_debugfs and on("HWPOISON_INJECT"),
        "fault-injection": has_debugfs and on(*_INJECTORS),
        "shmem-mthp": has_thp and on("SHMEM") and release >= (6, 11),
        "hugetlb-2048kB": on("HUGETLBFS") and (arch == "x86_64" or on("ARM64_4K_PAGES")),
        "hugetlb-1048576kB": on("HUGETLBFS", "ARM64_4K_PAGES"),  # elsewhere it depends on the CPU
        "hugetlb-64kB": on("HUGETLBFS", "ARM64_4K_PAGES"),
        "hugetlb-32768kB": on("HUGETLBFS", "ARM64_4K_PAGES"),
        "soft-dirty": has_soft_dirty or has_lost_soft_dirty,
        "MADV_COLLAPSE": on("TRANSPARENT_HUGEPAGE") and release >= (6, 1),
        "mthp": has_mthp,
        f"{_THP}/hugepages-256kB/enabled": has_mthp,
        f"{_THP}/enabled": on("TRANSPARENT_HUGEPAGE"),
        f"{_THP}/khugepaged/pages_to_scan": on("TRANSPARENT_HUGEPAGE"),
        f"{_THP}/shmem_enabled": on("TRANSPARENT_HUGEPAGE", "SHMEM"),
        "/proc/sys/kernel/numa_balancing": on("NUMA_BALANCING"),
        f"{_SCANNER}/scan_delay_ms": has_scanner,
        f"{_SCANNER}/scan_period_min_ms": has_scanner,
        f"{_SCANNER}/scan_period_max_ms": has_scanner,
        "/proc/sys/vm/overcommit_memory": on("SYSCTL" if release >= (7, 3) else "PROC_SYSCTL"),
        "/sys/module/kernel/parameters/fault_delay_us": on("DEBUG_FAULT_DELAY"),
    }
    return tuple(name for name, is_expected in features.items() if is_expected)
