/* What this kernel can do. What it need not have is said, and left out of the sequences. */
#include "operations.h"

static uint64_t offered_uffd_features(void)
{
	struct uffdio_api api = { .api = UFFD_API };
	int fd = syscall(SYS_userfaultfd, O_CLOEXEC);

	ioctl(fd, UFFDIO_API, &api);
	close(fd);
	return api.features;
}

static uint64_t marker_feature(void)
{
	return has(ANONYMOUS) ? UFFD_FEATURE_WP_UNPOPULATED : UFFD_FEATURE_WP_HUGETLBFS_SHMEM;
}

static uint64_t minor_feature(void)
{
	return has(HUGETLB) ? UFFD_FEATURE_MINOR_HUGETLBFS : UFFD_FEATURE_MINOR_SHMEM;
}

uint64_t uffd_features(enum uffd_mode mode)
{
	static const uint64_t of_mode[] = {
		[BY_SIGBUS] = UFFD_FEATURE_SIGBUS,
		[WITH_EVENTS] = UFFD_FEATURE_EVENT_FORK | UFFD_FEATURE_EVENT_REMAP |
				UFFD_FEATURE_EVENT_REMOVE | UFFD_FEATURE_EVENT_UNMAP,
		[ASYNCHRONOUS] = UFFD_FEATURE_WP_ASYNC,
	};

	return of_mode[mode] | (has(HAS_WP_MARKERS) ? marker_feature() : 0);
}

static bool tracks_soft_dirty(void)
{
	char *page = map_guarded(page_size, MAP_PRIVATE, -1);
	uint64_t entry;

	word_at(page) = 1;
	read_pagemap(page, page_size, 1, &entry);
	return entry & PAGEMAP_SOFT_DIRTY;
}

static bool has_scan(void)
{
	int fd = open("/proc/self/pagemap", O_RDONLY);
	bool works = !ioctl(fd, PAGEMAP_SCAN, &(struct pm_scan_arg){ .size = sizeof(struct pm_scan_arg) });

	close(fd);
	return works;
}

static bool takes_advice(int advice)
{
	return !madvise(NULL, 0, advice);
}

static bool exists(const char *path)
{
	return !access(path, F_OK);
}

static bool lists(const char *path, const char *word)
{
	char text[512];

	return read_text(path, text, sizeof(text)) && strstr(text, word);
}

static uint64_t trait_if(bool condition, uint64_t trait, const char *lack)
{
	if (!condition)
		printf("not checked: %s\n", lack);
	return condition ? trait : 0;
}

static uint64_t feature_if(bool works, uint64_t trait, const char *feature)
{
	check(works || !is_expected(feature), LOST_FEATURE, feature);
	if (!works)
		printf("not checked: %s, which this kernel lacks\n", feature);
	return works ? trait : 0;
}

static uint64_t wp_async_if(bool works, uint64_t traits)
{
#ifdef __aarch64__
	if (steps_round(ARM64_WP_ASYNC_WARNING))
		traits = trait_if(false, traits, "uffd-wp-async, for a known bug");
#endif
	return feature_if(works, traits, "uffd-wp-async");
}

static uint64_t uffd_traits(void)
{
	uint64_t offered = offered_uffd_features(), found;
	bool has_wp = offered & UFFD_FEATURE_PAGEFAULT_FLAG_WP, has_markers = has_wp && offered & marker_feature();

	if (!feature_if(offered, HAS_UFFD, "userfaultfd"))
		return 0;
	/* Any file can be tracked, but only by the kernel itself. */
	if (has(DISK))
		return wp_async_if(offered & UFFD_FEATURE_WP_ASYNC,
				   HAS_UFFD | HAS_UFFD_WP | HAS_WP_MARKERS | HAS_WP_ASYNC);
	found = HAS_UFFD | (has(ANONYMOUS) ? feature_if(has_wp, HAS_UFFD_WP, "uffd-wp") :
		feature_if(has_markers, HAS_UFFD_WP | HAS_WP_MARKERS, "uffd-wp-shared"));
	if (has(ANONYMOUS) && has_wp)
		found |= feature_if(has_markers, HAS_WP_MARKERS, "uffd-wp-unpopulated");
	if (has_wp)
		found |= wp_async_if(offered & UFFD_FEATURE_WP_ASYNC, HAS_WP_ASYNC);
	if (has(HAS_FILE))
		found |= feature_if(offered & minor_feature(), HAS_UFFD_MINOR, "uffd-minor");
	if (has(ANONYMOUS))
		found |= feature_if(offered & UFFD_FEATURE_MOVE, HAS_UFFD_MOVE, "uffd-move");
	return found | feature_if(offered & UFFD_FEATURE_POISON, HAS_UFFD_POISON, "uffd-poison");
}

/* Without these there is no such memory to test. */
static void require_kind(void)
{
	if (has(MTHP) && !exists(has(SHMEM) ? "/sys/kernel/mm/transparent_hugepage/hugepages-256kB/shmem_enabled" :
					      "/sys/kernel/mm/transparent_hugepage/hugepages-256kB"))
		lacks(has(SHMEM) ? "shmem-mthp" : "mthp", "multi-size THP");
	if (has(DROPPABLE) && mmap(NULL, page_size, PROT_RW, MAP_DROPPABLE | MAP_ANONYMOUS, -1, 0) == MAP_FAILED)
		lacks("MAP_DROPPABLE", "MAP_DROPPABLE");
	if (has(POISONING) && !exists("/sys/kernel/debug/hwpoison/corrupt-pfn"))
		lacks("hwpoison", "injector of memory errors");
}

uint64_t kernel_traits(void)
{
	uint64_t found = trait_if(node_count() > 1, HAS_NODES, "migration, with only one node");

	require_kind();
	found |= read_movable_zones() ? HAS_MOVABLE_ZONE : 0;
	if (!has(DROPPABLE))
		found |= uffd_traits();
	if (has(HUGETLB))
		found |= trait_if(is_at_least(6, 9), RESTORES_RESERVATIONS,
				  "reservations after MADV_DONTNEED, which Linux keeps since 6.9");
	else
		found |= feature_if(tracks_soft_dirty(), HAS_SOFT_DIRTY, "soft-dirty") |
			 trait_if(lists("/proc/swaps", "/dev/ram0"), HAS_SWAP, "swapoff, with no swap") |
			 feature_if(exists("/sys/module/zswap/parameters/enabled"), HAS_ZSWAP, "zswap") |
			 feature_if(exists("/dev/loop0"), HAS_LOOP, "loop-device") |
			 feature_if(takes_advice(MADV_MERGEABLE), HAS_KSM, "ksm");
	if (has(LARGE))
		found |= feature_if(takes_advice(MADV_COLLAPSE), HAS_COLLAPSE, "MADV_COLLAPSE");
	if (has(ANONYMOUS) ? !has(STACK) : !has(HUGETLB) && is_at_least(6, 15))
		found |= feature_if(takes_advice(MADV_GUARD_INSTALL), HAS_GUARDS, "guard-pages");
	/* A pin could not fault in a page of a fixed pool that lies in the movable zone. */
	if (!(found & HAS_MOVABLE_ZONE) || !has(HUGETLB) || has(SURPLUS))
		found |= feature_if(exists("/sys/kernel/debug/gup_test") && is_at_least(6, 2), HAS_PINS,
				    "long-term-pins");
	return found | feature_if(has_scan(), HAS_SCAN, "PAGEMAP_SCAN") |
	       feature_if(!PLAIN(mseal, 0, 0, 0), has(STACK) ? 0 : HAS_SEAL, "mseal") |
	       feature_if(exists("/dev/hmm_dmirror0"), HAS_DEVICE, "test-hmm") |
	       feature_if(lists("/sys/fs/cgroup/cgroup.controllers", "memory") && is_at_least(5, 19),
			  HAS_CGROUP, "memory.reclaim") |
	       feature_if(exists("/sys/kernel/debug/failslab") && exists("/sys/kernel/debug/fail_page_alloc"),
			  HAS_INJECTION, "fault-injection");
}
