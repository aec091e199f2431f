/* Joining small pages into large folios, and splitting those again. */
#include "operations.h"

#define KHUGEPAGED THP_SETTINGS "/khugepaged/"

static void note_collapse(void)
{
	doubt_absence(WHOLE_REGION);
	doubt_nodes();
	/* A file's page table is dropped with the markers of UFFDIO_POISON, and the file then shows. */
	for_each_page(i, WHOLE_REGION)
		if (has(HAS_FILE) && region.pages[i].poisoned == YES)
			region.pages[i].poisoned = MAYBE;
}

/* It fails for many good reasons, and must do no harm either way. */
static void collapse(struct range range, int unused)
{
	(void)unused;
	lift_memory_limit();
	for (range.count = region.count / 2; range.first < region.count; range.first += range.count)
		ADVISE(range, MADV_COLLAPSE);
	/* Away from its home, the region has one whole PMD, in the middle. */
	if ((uintptr_t)region.base % pmd_size())
		ADVISE(WHOLE_REGION, MADV_COLLAPSE);
	note_collapse();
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

/* It then does next to nothing by itself. */
void restore_khugepaged(void)
{
	put_text(KHUGEPAGED "pages_to_scan", "1");
	put_text(KHUGEPAGED "max_ptes_none", "%zu", pmd_size() / page_size - 1);
}

static const char *khugepaged_status(void)
{
	static char path[32], text[2048];

	for (int pid = 2; !*path || !read_text(path, text, sizeof(text)) || !strstr(text, "\tkhugepaged\n"); pid++) {
		check(pid < 1 << 16, "khugepaged is not running");
		sprintf(path, "/proc/%d/status", pid);
	}
	return text;
}

static void let_khugepaged_scan(void)
{
	long sleeps = find_field(khugepaged_status(), "voluntary_ctxt_switches");

	put_text(KHUGEPAGED "scan_sleep_millisecs", KHUGEPAGED_SLEEP_MS); /* which wakes it */
	/* The state alone will not do: just after a wake-up, wait_event() shows a sleep once more. */
	while (find_field(khugepaged_status(), "voluntary_ctxt_switches") == sleeps ||
	       !strstr(khugepaged_status(), "(sleeping)"))
		usleep(500);
}

/* With no process on its list it would not keep to its sleep, but wake for each new trial. */
void occupy_khugepaged(void)
{
	size_t bytes = 2 * pmd_size();
	char *start = map_guarded(bytes, MAP_PRIVATE, -1);

	/* khugepaged takes a process only for a VMA that has an anon_vma. Leave it nothing to collapse. */
	word_at(start) = 1;
	must(madvise(start, bytes, MADV_DONTNEED));
	madvise(start, bytes, MADV_HUGEPAGE);
	must(munmap(start, bytes));
	/* A scan that is still under way could reach the first trial. */
	let_khugepaged_scan();
}

/* Unlike MADV_COLLAPSE, the daemon weighs what is absent, swapped, shared and unused. */
static void run_khugepaged(struct range range, int unused)
{
	(void)range, (void)unused;
	lift_memory_limit();
	put_text(KHUGEPAGED "pages_to_scan", "%ld", 4 * number_of(region.count));
	let_khugepaged_scan();
	trace("usleep(100 * 1000);");
	restore_khugepaged();
	note_collapse();
}

/* The shrinker splits folios that are partly unmapped, or that are mostly zeros. */
static void run_shrinker(struct range range, int unused)
{
	(void)range, (void)unused;
	put_text(KHUGEPAGED "max_ptes_none", "1");
	put_text("/proc/sys/vm/drop_caches", "2");
	restore_khugepaged();
}

/* Few kinds of memory have these, so there they come often. */
const struct operation thp_operations[] = {
	{ "collapse", collapse, .needs = HAS_COLLAPSE | THP, .takes_no_range = true, .weight = 9 },
	{ "khugepaged", run_khugepaged, .needs = HAS_COLLAPSE | THP, .takes_no_range = true, .weight = 4 },
	{ "shrink-thp", run_shrinker, .needs = HAS_COLLAPSE | ANONYMOUS, .never = RACERS, .takes_no_range = true,
	  .weight = 1 },
	{ "split-thp", split, .needs = THP, .avoids = GAPS, .weight = 4 },
	{ "split-mthp", split, .needs = MTHP, .avoids = GAPS, .weight = 4 },
	{ 0 },
};
