/* What this kernel can do. What it need not have is said, and left out of the sequences. */
#include <fcntl.h>
#include <linux/userfaultfd.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <sys/utsname.h>
#include "model.h"

#define FEATURE_WP_HUGETLBFS_SHMEM (1 << 12)
#define FEATURE_WP_UNPOPULATED (1 << 13)

static int uffd_with(uint64_t features, uint64_t *offered)
{
	struct uffdio_api api = { .api = UFFD_API, .features = features };
	int fd = syscall(SYS_userfaultfd, O_CLOEXEC);

	if (fd >= 0 && ioctl(fd, UFFDIO_API, &api)) {
		close(fd);
		return -1;
	}
	*offered = api.features;
	return fd;
}

/* A write to a protected page raises SIGBUS, so no thread has to serve it. */
int open_uffd(unsigned int *traits)
{
	uint64_t wanted = UFFD_FEATURE_SIGBUS | UFFD_FEATURE_PAGEFAULT_FLAG_WP, offered = 0;
	int fd = uffd_with(0, &offered);

	close(fd);
	wanted |= *traits & ANONYMOUS ? offered & FEATURE_WP_UNPOPULATED : FEATURE_WP_HUGETLBFS_SHMEM;
	if (fd < 0 || wanted & ~offered)
		return -1;
	*traits |= HAS_UFFD_WP;
	if (wanted & (FEATURE_WP_UNPOPULATED | FEATURE_WP_HUGETLBFS_SHMEM))
		*traits |= HAS_WP_MARKERS;
	return uffd_with(wanted, &offered);
}

static bool tracks_soft_dirty(void)
{
	char *page = map_guarded(page_size, MAP_PRIVATE, -1);
	uint64_t entry;

	word_at(page) = 1;
	read_pagemap(page, page_size, 1, &entry);
	return entry & PAGEMAP_SOFT_DIRTY;
}

static bool is_at_least(int major, int minor)
{
	struct utsname system;
	int its_major = 0, its_minor = 0;

	uname(&system);
	sscanf(system.release, "%d.%d", &its_major, &its_minor);
	return its_major > major || (its_major == major && its_minor >= minor);
}

static unsigned int trait_if(bool condition, unsigned int trait, const char *lack)
{
	if (!condition)
		printf("not checked: %s\n", lack);
	return condition ? trait : 0;
}

static unsigned int feature_if(bool works, unsigned int trait, const char *feature)
{
	check(works || !is_expected(feature), LOST_FEATURE, feature);
	if (!works)
		printf("not checked: %s, which this kernel lacks\n", feature);
	return works ? trait : 0;
}

unsigned int kernel_traits(unsigned int traits)
{
	unsigned int found = traits;

	found |= trait_if(node_count() > 1, HAS_NODES, "migration, with only one node");
	if (!(traits & DISK)) {
		close(open_uffd(&found));
		feature_if(found & HAS_UFFD_WP, 0, traits & ANONYMOUS ? "uffd-wp" : "uffd-wp-shared");
		if (traits & ANONYMOUS && found & HAS_UFFD_WP)
			feature_if(found & HAS_WP_MARKERS, 0, "uffd-wp-unpopulated");
	}
	if (traits & HUGETLB)
		found |= trait_if(is_at_least(6, 9), RESTORES_RESERVATIONS,
				  "reservations after MADV_DONTNEED, which Linux keeps since 6.9");
	else
		found |= feature_if(tracks_soft_dirty(), HAS_SOFT_DIRTY, "soft-dirty");
	if (traits & THP)
		found |= feature_if(!madvise(NULL, 0, MADV_COLLAPSE), HAS_COLLAPSE, "MADV_COLLAPSE");
	if (traits & MTHP && access("/sys/kernel/mm/transparent_hugepage/hugepages-256kB", F_OK))
		lacks("mthp", "multi-size THP");
	return found;
}
