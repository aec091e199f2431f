/*
 * Many threads fault the last page of a full pool at once. The loser of that
 * race must find the winner's page: it must not try for another and get SIGBUS.
 */
#include "workload.h"

static long threads, rounds = 100;
static bool shared;
static char *page;
static pthread_barrier_t barrier;
static atomic_long faulted;
static long contested;

static void map_page(void)
{
	page = map_guarded(huge_page_size(), MAP_HUGETLB | (shared ? MAP_SHARED : MAP_PRIVATE), -1);
	faulted = 0;
}

static void verify_and_unmap(long round)
{
	for (long thread = 0; thread < threads; thread++)
		check(word_at(page + thread * sizeof(uint64_t)) == (uint64_t)round,
		      "the write of thread %ld was lost in round %ld", thread, round);
	contested += faulted > 1;
	check_huge_pool(0, 0, "with the page in use");
	must(munmap(page, huge_page_size()));
	check_huge_pool(1, 0, "after munmap");
}

static void race(long thread)
{
	for (long round = 1; round <= rounds; round++) {
		long before;
		int signal;

		if (!thread)
			map_page();
		pthread_barrier_wait(&barrier);
		before = thread_faults(false);
		signal = try_write(page + thread * sizeof(uint64_t), round);
		check(!signal, "spurious %s in round %ld", signal_name(signal), round);
		faulted += thread_faults(false) > before;
		pthread_barrier_wait(&barrier);
		if (!thread)
			verify_and_unmap(round);
	}
}

int main(int argc, char **argv)
{
	(void)argc;
	threads = 2 * cpu_count();
	OPTIONS(argv, { "threads", .number = &threads }, { "rounds", .number = &rounds },
		{ "shared", .flag = &shared });
	check(threads, "--threads must be at least 1");
	resize_huge_pool(1);
	pthread_barrier_init(&barrier, NULL, threads);
	run_threads(threads, race);
	metric("contested_rounds", contested);
	return 0;
}
