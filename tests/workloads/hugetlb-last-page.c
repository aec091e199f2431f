/*
 * Many threads fault the last page of a full pool at once. The loser of that
 * race must find the winner's page: it must not try for another and get SIGBUS.
 */
#include "workload.h"

#define EXTRA_SECONDS 20

static long threads, rounds = 100;
static bool shared, is_over;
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

/* A busy host seldom runs two of a guest's CPUs at once, so it takes more rounds to see a race. */
static bool is_enough(long round)
{
	static double deadline;

	if (round == rounds)
		deadline = now() + (MIN(threads, cpu_count()) > 1 ? EXTRA_SECONDS : 0);
	return round >= rounds && (contested * 10 >= rounds || now() >= deadline);
}

static void race(long thread)
{
	for (long round = 1;; round++) {
		long before;
		int signal;

		if (!thread && !(is_over = is_enough(round - 1)))
			map_page();
		pthread_barrier_wait(&barrier);
		if (is_over)
			return;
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
