/* Operations that drop, evict, move, join or split pages under an unchanged VMA. */
#include <fcntl.h>
#include "model.h"

/* uffd-wp outlives a zap only in shmem, where a marker takes the entry's place. */
static void doubt_protection(struct range range)
{
	for_each_page(i, range)
		if (region.pages[i].write_protected == YES)
			region.pages[i].write_protected = MAYBE;
	begin_access_change(range);
	end_access_change(range);
}

static void dont_need(struct range range, int unused)
{
	(void)unused;
	if (has(HAS_UFFD_WP) && !has(SHMEM))
		doubt_protection(range);
	if (has(PRIVATE))
		begin_wipe(range);
	advise(range, MADV_DONTNEED);
	if (has(PRIVATE))
		end_wipe(range);
	for_each_page(i, range)
		note_zap(i);
	note_split();
}

static void free_lazily(struct range range, int unused)
{
	(void)unused;
	doubt_protection(range);
	advise(range, MADV_FREE);
	for_each_page(i, range)
		region.pages[i].is_lazy = true;
	doubt_presence(range);
}

static void punch_hole(struct range range, int unused)
{
	(void)unused;
	doubt_protection(range);
	if (has(SHARED))
		begin_wipe(range);
	must(fallocate(region.fd, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE,
		       range.first * region.unit, bytes_of(range)));
	if (has(SHARED))
		end_wipe(range);
	for_each_page(i, range) {
		region.backing[i].value = 0;
		region.backing[i].allocated = false;
		if (!region.pages[i].has_copy)
			note_zap(i);
	}
	/* A large folio that cannot be split is zeroed in place. */
	for_each_page(i, range)
		if (has(THP | DISK) && region.pages[i].present == NO)
			region.pages[i].present = MAYBE;
	if (has(THP | DISK))
		doubt_presence(WHOLE_REGION);
}

static void page_out(struct range range, int unused)
{
	(void)unused;
	if (has(DISK)) /* only clean pages leave */
		must(fdatasync(region.fd));
	advise(range, MADV_PAGEOUT);
	doubt_presence(has(THP | MTHP | DISK) ? WHOLE_REGION : range);
	doubt_clean();
}

static void age(struct range range, int unused)
{
	(void)unused;
	advise(range, MADV_COLD);
	note_split();
}

static void write_back(struct range range, int unused)
{
	(void)unused;
	must(msync(address_of(range.first), bytes_of(range), MS_SYNC));
}

static void populate(struct range range, int unused)
{
	(void)unused;
	range.count = MIN(range.count, HOT_PAGES);
	advise(range, MADV_POPULATE_READ);
	for_each_page(i, range)
		note_fault(i);
	doubt_clean();
}

static void migrate(struct range range, int node)
{
	range.count = MIN(range.count, HOT_PAGES);
	must(move_to_node(address_of(range.first), region.unit, range.count, node));
	note_copies();
	note_split();
	/* Wherever it is now, nothing but another move may change that. */
	if (!has(RACING) && region.pages[range.first].present == YES)
		region.pages[range.first].node = MAX(-1, node_of(address_of(range.first)));
}

/* It fails for many good reasons, and must do no harm either way. */
static void collapse(struct range range, int unused)
{
	(void)unused;
	madvise(address_of(0), bytes_of(range), MADV_COLLAPSE);
	for_each_page(i, range)
		if (region.pages[i].present == NO)
			region.pages[i].present = MAYBE;
	note_copies();
	note_split();
}

static void split(struct range range, int unused)
{
	char request[80];

	(void)unused;
	snprintf(request, sizeof(request), "%d,%p,%p", getpid(), address_of(range.first),
		 address_of(range.first + MIN(range.count, 4)));
	check(write_text("/sys/kernel/debug/split_huge_pages", request),
	      "cannot ask for a split: %s", strerror(errno));
	note_split();
}

/* The NUMA scanner works only on a task that uses the CPU. */
static void let_scanner_run(struct range range, int unused)
{
	(void)range, (void)unused;
	for (double end = now() + 0.02; now() < end;)
		;
}

const struct operation page_operations[] = {
	{ "dontneed", dont_need, .avoids = GAPS | LOCKED, .weight = 5 },
	{ "free", free_lazily, .needs = ANONYMOUS, .never = RACING, .avoids = GAPS | LOCKED,
	  .weight = 1 },
	{ "punch", punch_hole, .needs = SHARED, .never = FULL_POOL, .weight = 2 },
	{ "punch-behind", punch_hole, .never = SHARED | ANONYMOUS | HUGETLB | RACING, .weight = 1 },
	{ "pageout", page_out, .never = HUGETLB, .avoids = GAPS | LOCKED, .weight = 3 },
	{ "cold", age, .never = HUGETLB, .avoids = GAPS | LOCKED, .weight = 1 },
	{ "msync", write_back, .needs = DISK | SHARED, .avoids = GAPS, .weight = 2 },
	{ "populate", populate, .avoids = GAPS | UNREADABLE, .weight = 1 },
	{ "migrate", migrate, { "node0", "node1" }, .needs = HAS_NODES, .avoids = GAPS,
	  .weight = 4 },
	{ "collapse", collapse, .needs = HAS_COLLAPSE, .takes_no_range = true, .weight = 2 },
	{ "split-thp", split, .needs = THP, .avoids = GAPS, .weight = 2 },
	{ "split-mthp", split, .needs = MTHP, .avoids = GAPS, .weight = 1 },
	{ "numa-scan", let_scanner_run, .needs = HAS_NODES | RACING, .never = HUGETLB,
	  .takes_no_range = true, .weight = 1 },
	{ 0 },
};
