/*
 * Bugs that released kernels have. The tester steps round them, or no kernel
 * would pass. Each has a reproducer and a report in kernel/bugs/, under this name.
 */
#include "model.h"

static const char *const names[] = {
	[HUGETLB_MIGRATION_COUNTS_AS_THP] = "hugetlb-migration-counts-as-thp",
	[MLOCK_UFFD_WP_FAULT_LOOP] = "mlock-uffd-wp-fault-loop",
	[PIN_PRIVATE_THP_LOOP] = "pin-private-thp-loop",
	[MREMAP_NOMEM_LEAKS_COMMITMENT] = "mremap-nomem-leaks-commitment",
	[MREMAP_HUGETLB_LOSES_RESERVATIONS] = "mremap-hugetlb-loses-reservations",
	[ARM64_WP_ASYNC_WARNING] = "arm64-wp-async-warning",
	[UFFD_WP_IGNORES_NOMEM] = "uffd-wp-ignores-nomem",
	[MADV_FREE_LOSES_CHILD_DATA] = "madv-free-loses-child-data",
	[HUGETLB_FREES_RESERVED_PAGE] = "hugetlb-frees-reserved-page",
	[HMM_HUGETLB_LOCK_ORDER] = "hmm-hugetlb-lock-order",
	[KPAGEFLAGS_CALLS_ALL_KSM] = "kpageflags-calls-all-ksm",
	[HUGETLB_NOMEM_MISCOUNTS] = "hugetlb-nomem-miscounts",
	[SCAN_PROTECTS_MIGRATING_PAGE] = "scan-protects-migrating-page",
	[HUGETLB_FORK_IGNORES_PROTECTION] = "hugetlb-fork-ignores-protection",
	[RECLAIM_LEAVES_STALE_TLB] = "reclaim-leaves-stale-tlb",
	[KSM_FORK_LEAKS_ZERO_PAGES] = "ksm-fork-leaks-zero-pages",
	[HUGETLB_HELD_PAGE_MISCOUNTS] = "hugetlb-held-page-miscounts",
	[UFFD_MOVE_LEAKS_KSM_ZERO_PAGES] = "uffd-move-leaks-ksm-zero-pages",
	[DOFORK_REFUSES_HUGETLB] = "dofork-refuses-hugetlb",
	[GUARD_UFFD_WP_LOOP] = "guard-uffd-wp-loop",
	[MREMAP_SHRINK_LEAKS_COMMITMENT] = "mremap-shrink-leaks-commitment",
	[PAGEMAP_HUGE_PAGE_EXCLUSIVE] = "pagemap-huge-page-exclusive",
	[MIGRATION_HIDES_SOFT_DIRTY] = "migration-hides-soft-dirty",
	[HUGETLB_TRUNCATE_MISSES_FAULT] = "hugetlb-truncate-misses-fault",
	[SHMEM_HOLE_IGNORES_NOMEM] = "shmem-hole-ignores-nomem",
	[EXT4_TRUNCATE_IGNORES_NOMEM] = "ext4-truncate-ignores-nomem",
	[HUGETLB_SHARES_POISON] = "hugetlb-shares-poison",
	[MERGE_LOSES_SOFT_DIRTY] = "merge-loses-soft-dirty",
	[PIN_HIDES_SOFT_DIRTY] = "pin-hides-soft-dirty",
	[UFFD_MOVE_REFUSES_MIGRATING_THP] = "uffd-move-refuses-migrating-thp",
	[SEEK_MISSES_MIGRATING_PAGE] = "seek-misses-migrating-page",
	[EXT4_NOMEM_LEAKS_BLOCKS] = "ext4-nomem-leaks-blocks",
	[HOLE_DROPS_KSM_ZERO_PAGE] = "hole-drops-ksm-zero-page",
	[PPC_HUGETLB_MISSES_MIGRATING_PAGE] = "ppc-hugetlb-misses-migrating-page",
};

static const struct {
	enum known_bug bug;
	uint64_t traits;       /* of the memory that has it */
	const char *operation; /* how its name starts */
	unsigned int avoids;
} detours[] = {
	{ MLOCK_UFFD_WP_FAULT_LOOP, DISK, "mlock", UFFD_WP },
	{ MLOCK_UFFD_WP_FAULT_LOOP, DISK, "uffd-wp", LOCKED },
	{ MLOCK_UFFD_WP_FAULT_LOOP, DISK, "scan-and-protect", LOCKED },
	{ SCAN_PROTECTS_MIGRATING_PAGE, BACKGROUND, "scan-and-protect", EVERY_PAGE },
	{ HUGETLB_SHARES_POISON, HUGETLB | SHARED | SPARSE, "uffd-poison", EVERY_PAGE },
	{ SEEK_MISSES_MIGRATING_PAGE, SHMEM | BACKGROUND, "seek", EVERY_PAGE },
	{ DOFORK_REFUSES_HUGETLB, HUGETLB, "dontfork", EVERY_PAGE },
	{ GUARD_UFFD_WP_LOOP, HAS_FILE, "guard", UFFD_WP },
};

static bool is_wanted[ARRAY_SIZE(names)];

/* Names, with commas between them, or "all" */
void look_for_known_bugs(const char *list)
{
	char *rest = strdup(list), *name;

	while ((name = strsep(&rest, ", "))) {
		bool is_known = !*name;

		for (size_t bug = 0; bug < ARRAY_SIZE(names); bug++)
			if (!strcmp(name, "all") || (names[bug] && !strcmp(name, names[bug])))
				is_known = is_wanted[bug] = true;
		check_usage(is_known, "unknown bug %s", name);
	}
}

bool steps_round(enum known_bug bug)
{
	if (bug >= FIRST_MAINLINE_BUG && !is_at_least(6, 13))
		return false;
	return !is_wanted[bug];
}

/* The page flags that an operation avoids only because of these bugs */
unsigned int avoided_for_bugs(const char *operation)
{
	unsigned int flags = 0;

	for (size_t i = 0; i < ARRAY_SIZE(detours); i++)
		if (has_all(detours[i].traits) && steps_round(detours[i].bug) &&
		    !strncmp(operation, detours[i].operation, strlen(detours[i].operation)))
			flags |= detours[i].avoids;
	return flags;
}
