/*
 * Threads fault in their shares of one hugetlb mapping at once, as in the test
 * that Anton Blanchard described for the fault mutex table.
 */
#include "workload.h"

static long threads, pages = 64, percent, stride_kib, passes = 1;
static bool shared;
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

static double fault_all(void)
{
	size_t bytes = pages * huge_page_size();
	double seconds;

	memory = map_guarded(bytes, MAP_HUGETLB | (shared ? MAP_SHARED : MAP_PRIVATE), -1);
	check_huge_pool(pages, pages, "after mmap");
	seconds = run_threads(threads, touch_share);
	check_huge_pool(0, 0, "after the faults");
	for (long thread = 0; thread < threads; thread++)
		verify_share(thread);
	must(munmap(memory, bytes));
	check_huge_pool(pages, 0, "after munmap");
	return seconds;
}

int main(int argc, char **argv)
{
	double seconds = 0;

	(void)argc;
	threads = cpu_count();
	OPTIONS(argv, { "threads", .number = &threads }, { "pages", .number = &pages },
		{ "stride-kib", .number = &stride_kib }, { "passes", .number = &passes },
		{ "percent", .number = &percent }, { "shared", .flag = &shared });
	if (percent) /* of the machine's memory */
		pages = MAX(threads, meminfo("MemTotal") / 100 * percent / (long)(huge_page_size() >> 10));
	stride = stride_kib ? (size_t)stride_kib * 1024 : huge_page_size();
	check(threads && pages && passes && stride <= huge_page_size(),
	      "needs a thread, a page, a pass, and a stride of at most a huge page");
	resize_huge_pool(pages);

	/* Under a hypervisor, the first touch of guest memory faults on the host too. */
	fault_all();
	begin_counting();
	for (long pass = 0; pass < passes; pass++)
		seconds += fault_all();
	end_counting();
	metric("operations", pages * passes);
	metric("rate", pages * passes / seconds);
	metric("fault_seconds", seconds / passes);
	return 0;
}
