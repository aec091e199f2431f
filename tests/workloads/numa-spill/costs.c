/* A fixed amount of work: the pages are scanned once, and then each takes one hint fault. */
#include "spill.h"

#define SCANNER "/sys/kernel/debug/sched/numa_balancing/"
#define STEP_PAGES 64

static char *memory;
static long share;
static bool writes;
static struct turns *turns;

static void place_far_away(long thread)
{
	char *start = memory + thread * share * page_size;

	run_on_cpu(thread);
	for (long page = 0; page < share; page++)
		word_at(start + page * page_size) = 1;
	must(move_to_node(start, page_size, share, !node_of(start)));
}

/* Only a task that runs is made to scan. */
static void run_until_scanned(long unused)
{
	long enough = vmstat("numa_pte_updates") + share;

	(void)unused;
	for (double end = now() + 5; vmstat("numa_pte_updates") < enough;) {
		check(now() < end, "NUMA balancing does not scan");
		for (volatile int i = 0; i < 1000000; i++)
			;
	}
}

/* For the threads that start from now on. The runner puts the setting back. */
static void scan_after(const char *milliseconds)
{
	if (!write_text(SCANNER "scan_delay_ms", milliseconds))
		lacks(SCANNER "scan_delay_ms", "setting for the NUMA scanner");
}

static long touch_next(void *argument)
{
	char **next = argument;

	for (int page = 0; page < STEP_PAGES; page++, *next += page_size)
		if (writes)
			word_at(*next) = 2;
		else
			check(word_at(*next) == 1, "a page lost its data");
	return STEP_PAGES;
}

static void touch_share(long thread)
{
	char *next = memory + thread * share * page_size;

	take_turns(turns, thread, &(struct taker){ .step = touch_next }, &next);
}

void count_hint_faults(long threads, long pages_each, bool writing)
{
	size_t bytes = threads * pages_each * page_size;
	struct crew *crew;

	share = pages_each;
	writes = writing;
	check(share && share % STEP_PAGES == 0, "--pages-each must be a multiple of %d", STEP_PAGES);
	memory = map_guarded(bytes, MAP_PRIVATE, -1);
	madvise(memory, bytes, MADV_NOHUGEPAGE);
	scan_after("100000");
	run_threads(threads, place_far_away);
	usleep(100 * 1000); /* past the delay that this process started with */
	scan_after("1");
	run_threads(1, run_until_scanned);
	scan_after("100000");

	turns = open_turns(threads, share / STEP_PAGES, threads > 1);
	crew = start_threads(threads, touch_share);
	begin_counting();
	count_turns(turns);
	end_counting();
	join_threads(crew);
	metric("pages", threads * share);
}
