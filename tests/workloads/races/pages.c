/* Operations that drop, fill, move, join or split pages under an unchanged VMA. */
#include <sched.h>
#include "operations.h"

static void drop(struct range range, int advice)
{
	expect_event(range, REMOVE_EVENT);
	/* uffd-wp outlives a zap only in a file, where a marker takes the entry's place. */
	if (!has(SHMEM))
		doubt_protection(range);
	for_each_page(i, range)
		region.pages[i].poisoned = region.pages[i].poisoned == NO ? NO : MAYBE;
	begin_access_change(range);
	if (has(PRIVATE))
		begin_wipe(range);
	MUST_ADVISE(range, advice);
	if (has(PRIVATE))
		end_wipe(range);
	for_each_page(i, range)
		note_zap(i);
	end_access_change(range);
}

static void dont_need(struct range range, int unused)
{
	(void)unused;
	drop(range, flags_in(range) & LOCKED ? MADV_DONTNEED_LOCKED : MADV_DONTNEED);
}

static void free_lazily(struct range range, int unused)
{
	(void)unused;
	if ((region.has_swapped || has(BACKGROUND)) && steps_round(MADV_FREE_LOSES_CHILD_DATA))
		reap_child();
	expect_event(range, REMOVE_EVENT);
	MUST_ADVISE(range, MADV_FREE);
	for_each_page(i, range) {
		region.pages[i].is_lazy = true;
		region.pages[i].poisoned = region.pages[i].poisoned == NO ? NO : MAYBE;
	}
	doubt_presence(range);
	range = at_most(range, 2);
	for_each_page(i, range) {
		uint64_t entry = region.pages[i].entry;
		uint64_t unclean = FLAG(SWAPBACKED) | FLAG(THP) | FLAG(DIRTY) | FLAG(KSM);

		if (!has(BACKGROUND | DROPPABLE) && entry & PAGEMAP_EXCLUSIVE && !region.is_pinned &&
		    !(frame_flags(entry) & unclean))
			region.pages[i].clean_frame = frame_of(entry);
	}
}

static void age(struct range range, int unused)
{
	(void)unused;
	MUST_ADVISE(range, MADV_COLD);
}

static void populate(struct range range, int write)
{
	range = at_most(range, has(HUGETLB) ? 2 : 8);
	for_each_page(i, range)
		if (is_past_end(i) && has(LARGE))
			return;
	judge_faulting(range, write, ADVISE(range, write ? MADV_POPULATE_WRITE : MADV_POPULATE_READ),
		       "MADV_POPULATE");
}

static void populate_for_reading(struct range range, int unused)
{
	(void)unused;
	populate(range, false);
}

static void populate_for_writing(struct range range, int unused)
{
	(void)unused;
	populate(range, true);
}

long move_range(struct range range, int node)
{
	int nodes[MAX_PAGES], status[MAX_PAGES];
	void *pages[MAX_PAGES];

	for_each_page(i, range) {
		pages[i - range.first] = address_of(i);
		nodes[i - range.first] = kernel_node(node);
	}
	return PLAIN(move_pages, 0, range.count, pages, nodes, status, MPOL_MF_MOVE_ALL);
}

static void migrate(struct range range, int node)
{
	long result = PERSIST(move_range(range, node));

	if (result != -ENOMEM || !has(HUGETLB))
		required(result, "move_pages");
	doubt_nodes();
	/* Wherever it is now, nothing but another move may change that. */
	if (!has(BACKGROUND) && region.pages[range.first].present == YES)
		region.pages[range.first].node = MAX(-1, node_of(address_of(range.first)));
}

/* It fails for many good reasons, and must do no harm either way. */
static void collapse(struct range range, int unused)
{
	(void)unused;
	for (range.count = region.count / 2; range.first < region.count; range.first += range.count)
		ADVISE(range, MADV_COLLAPSE);
	/* Away from its home, the region has one whole PMD, in the middle. */
	if ((uintptr_t)region.base % pmd_size())
		ADVISE(WHOLE_REGION, MADV_COLLAPSE);
	doubt_absence(WHOLE_REGION);
	doubt_nodes();
}

bool request_split(struct range range)
{
	char request[80];

	range = at_most(narrowed(range, WIDE), 2);
	trace("split(%p, %p);", address_of(range.first), address_of(end_of(range)));
	snprintf(request, sizeof(request), "%d,%p,%p", getpid(), address_of(range.first),
		 address_of(end_of(range)));
	return !range.count || write_text("/sys/kernel/debug/split_huge_pages", request);
}

static void split(struct range range, int unused)
{
	(void)unused;
	check(request_split(range), "cannot ask for a split: %s", strerror(errno));
}

/* The NUMA scanner works only on a task that uses the CPU. */
static void let_scanner_run(struct range range, int unused)
{
	(void)range, (void)unused;
	trace("spin();");
	for (double end = now() + 0.02; now() < end;)
		;
}

/* The old CPU keeps its TLB entries, and its batches of pages on their way to an LRU list. */
static void change_cpu(struct range range, int node)
{
	(void)range;
	if (!cpus_on_node(node))
		return;
	run_on_node(node);
	trace("run_on_cpu(%d);", sched_getcpu());
}

#define SEALED_OFF (GAPS | SEALED)
const struct operation page_operations[] = {
	{ "dontneed", dont_need, .avoids = SEALED_OFF, .weight = 5 },
	{ "free", free_lazily, .needs = ANONYMOUS, .never = RACERS, .avoids = SEALED_OFF | LOCKED, .weight = 2 },
	{ "cold", age, .never = HUGETLB, .avoids = GAPS | LOCKED, .weight = 1 },
	{ "populate", populate_for_reading, .avoids = GAPS | WIDE, .weight = 1 },
	{ "populate-write", populate_for_writing, .avoids = GAPS | WIDE, .weight = 1 },
	{ "migrate", migrate, { "node0", "node1" }, .needs = HAS_NODES, .avoids = GAPS, .weight = 4 },
	{ "collapse", collapse, .needs = HAS_COLLAPSE | THP, .takes_no_range = true, .weight = 4 },
	{ "split-thp", split, .needs = THP, .avoids = GAPS, .weight = 2 },
	{ "split-mthp", split, .needs = MTHP, .avoids = GAPS, .weight = 2 },
	{ "numa-scan", let_scanner_run, .needs = HAS_NODES | BACKGROUND, .never = HUGETLB,
	  .takes_no_range = true, .weight = 1 },
	{ "run-on", change_cpu, { "node0", "node1" }, .needs = HAS_NODES, .takes_no_range = true,
	  .is_gentle = true, .weight = 1 },
	{ 0 },
};
