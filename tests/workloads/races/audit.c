/* Compare what the kernel says of the region with the model. */
#include "model.h"

static void compare(long page, const char *bit, enum certainty expected, bool found)
{
	check(expected == MAYBE || found == (expected == YES), "pagemap says page %ld is %s%s%s",
	      page, found ? "" : "not ", bit, region.is_child ? " in the child" : "");
}

void audit_pages(void)
{
	uint64_t entries[region.count];

	read_pagemap(region.base, region.unit, region.count, entries);
	for_each_page(i, WHOLE_REGION) {
		const struct page *page = &region.pages[i];
		/* In the middle of a migration, an entry counts as swapped. */
		uint64_t here = PAGEMAP_PRESENT | (page->present == YES ? PAGEMAP_SWAPPED : 0);
		int node;

		if (page->flags & UNMAPPED)
			continue;
		if (has(HAS_UFFD_WP) && (!has(RACING) || page->write_protected == NO))
			compare(i, "uffd-wp", page->write_protected, entries[i] & PAGEMAP_UFFD_WP);
		if (has(RACING))
			continue;
		compare(i, "present", page->present, entries[i] & here);
		if (has(HAS_SOFT_DIRTY))
			compare(i, "soft-dirty", page->soft_dirty, entries[i] & PAGEMAP_SOFT_DIRTY);
		if (page->present == YES && entries[i] & PAGEMAP_PRESENT && !has(ANONYMOUS))
			compare(i, "the file's", page->has_copy || !has(SHARED | SHMEM | DISK) ? NO : YES,
				entries[i] & PAGEMAP_FILE);
		node = page->node < 0 ? -1 : node_of(address_of(i));
		check(node < 0 || node == page->node, "page %ld is on node %d, expected node %d",
		      i, node, page->node);
	}
}

static long resident_pages(void)
{
	static char smaps[1 << 18];
	char *rest = smaps, *line, *end;
	bool inside = false;
	long kib = 0;

	check(read_text("/proc/self/smaps", smaps, sizeof(smaps)), "cannot read smaps");
	while ((line = strsep(&rest, "\n"))) {
		char *start = (char *)strtoul(line, &end, 16);

		if (*end == '-')
			inside = start >= region.base && start < address_of(region.count);
		else if (inside && (!strncmp(line, "Rss:", 4) || strstr(line, "_Hugetlb:")))
			kib += atol(strchr(line, ':') + 1);
	}
	return kib * 1024 / region.unit;
}

void audit_rss(void)
{
	long least = 0, most = 0, found = resident_pages();

	for_each_page(i, WHOLE_REGION) {
		const struct page *page = &region.pages[i];

		/* The zero page is present, and is nobody's. A lazy page may have become it. */
		least += page->present == YES && ((page->has_copy && !page->is_lazy) || !has(ANONYMOUS));
		most += page->present != NO;
	}
	/* Compaction may have had a page in the air. */
	for (int tries = 0; found < least && tries < 3; tries++) {
		usleep(50 * 1000);
		found = resident_pages();
	}
	check(found >= least && found <= most, "the region's RSS is %ld pages, expected %ld to %ld",
	      found, least, most);
}

void audit_pool(void)
{
	long free = region.pool.free, least = region.pool.reserved, most = least;
	struct huge_pool pool = huge_pool();

	for_each_page(i, WHOLE_REGION) {
		free -= region.backing[i].allocated;
		least += region.backing[i].reserved == YES;
		most += region.backing[i].reserved != NO;
	}
	/* A child keeps the private pages that its parent has let go. */
	check(pool.free == free || (region.held_child && has(PRIVATE)),
	      "HugePages_Free is %ld, expected %ld", pool.free, free);
	check(pool.reserved >= least && pool.reserved <= most,
	      "HugePages_Rsvd is %ld, expected %ld to %ld", pool.reserved, least, most);
}
