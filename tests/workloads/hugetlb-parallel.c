/*
 * Threads fault in their shares of one hugetlb mapping at once, as in the test
 * that Anton Blanchard described for the fault mutex table.
 */
#include "workload.h"

static long threads, pages = 64, pages_each, percent, stride_kib, passes = 1;
static bool shared, counts_costs;
static char *memory;
static size_t stride;

static void touch_share(long thread)
{
	size_t end = pages * (thread + 1) / threads * huge_page_size();

	run_on_cpu(thread);
	for (size_t at = pages * thread / threads * huge_page_size(); at < end; at += stride) {
		check(!word_at(memory + at), "offset %#zx of a new mapping is not zero", at);
		word_at(memory + at) = ~at;
	}
}

static void verify_share(long thread)
{
	size_t end = pages * (thread + 1) / threads * huge_page_size();

	for (size_t at = pages * thread / threads * huge_page_size(); at < end; at += stride)
		check(word_at(memory + at) == ~at, "offset %#zx lost its data", at);
}

static char *map_all(void)
{
	int flags = MAP_HUGETLB | (shared ? MAP_SHARED : MAP_PRIVATE);

	return map_guarded(pages * huge_page_size(), flags, -1);
}

static double fault_all(void)
{
	size_t bytes = pages * huge_page_size();
	double seconds;

	memory = map_all();
	check_huge_pool(pages, pages, "after mmap");
	seconds = run_threads(threads, touch_share);
	check_huge_pool(0, 0, "after the faults");
	for (long thread = 0; thread < threads; thread++)
		verify_share(thread);
	must(munmap(memory, bytes));
	check_huge_pool(pages, 0, "after munmap");
	return seconds;
}

static struct turns *turns;

static long touch_next_page(void *next)
{
	word_at(memory + (*(long *)next)++ * huge_page_size()) = 1;
	return 1;
}

static void touch_share_in_turns(long thread)
{
	long next = pages / threads * thread;

	take_turns(turns, thread, &(struct taker){ .step = touch_next_page }, &next);
}

static void count_costs(void)
{
	struct crew *crew;

	memory = map_all();
	turns = open_turns(threads, pages / threads, threads > 1);
	crew = start_threads(threads, touch_share_in_turns);
	count_turns(turns);
	join_threads(crew);
	must(munmap(memory, pages * huge_page_size()));
}

int main(int argc, char **argv)
{
	double seconds = 0;

	(void)argc;
	threads = cpu_count();
	OPTIONS(argv, { "threads", .number = &threads }, { "pages", .number = &pages },
		{ "stride-kib", .number = &stride_kib }, { "passes", .number = &passes },
		{ "percent", .number = &percent }, { "shared", .flag = &shared },
		{ "pages-each", .number = &pages_each }, { "costs", .flag = &counts_costs });
	if (pages_each)
		pages = threads * pages_each;
	else if (percent) /* of the machine's memory */
		pages = MAX(threads, meminfo("MemTotal") / 100 * percent / (long)(huge_page_size() >> 10));
	stride = stride_kib ? (size_t)stride_kib * 1024 : huge_page_size();
	check(threads && pages && passes && stride <= huge_page_size(),
	      "needs a thread, a page, a pass, and a stride of at most a huge page");
	resize_huge_pool(pages);

	/* Under a hypervisor, the first touch of guest memory faults on the host too. */
	if (counts_costs)
		count_costs();
	else
		fault_all();
	begin_counting();
	for (long pass = 0; pass < passes; pass++)
		seconds += fault_all();
	end_counting();
	metric("operations", pages * passes);
	if (counts_costs)
		return 0;
	metric("rate", pages * passes / seconds);
	metric("fault_seconds", seconds / passes);
	return 0;
}
