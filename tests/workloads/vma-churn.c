/*
 * Threads fault pages in and verify them, while others change the address
 * space under and around them in ways that must not change any data.
 */
#include <sched.h>
#include "workload.h"

#define PAGES 64 /* for each faulting thread */
#define SCRATCH_PAGES 16

static long threads, seconds = 2;
static const char *kind = "anonymous";
static bool shared;
static char *memory;
static size_t bytes;
static atomic_long verified, changes;

/* Odd while some of the memory may be read-only */
static atomic_ulong protection_epoch;

static void store(char *address, uint64_t value)
{
	for (;;) {
		unsigned long epoch = protection_epoch;
		int signal = try_write(address, value);

		if (!signal)
			return;
		check(signal == SIGSEGV && (epoch & 1 || epoch != protection_epoch),
		      "%s on a write to writable memory", signal_name(signal));
		sched_yield();
	}
}

static void fault_and_verify(long thread)
{
	uint64_t random = run_seed() + thread, expected[PAGES] = { 0 };
	long count;

	for (count = 0; !stopping; count++) {
		long page = random_below(&random, PAGES);
		/* Interleaved, so that the threads share VMAs and page tables */
		char *head = memory + (page * threads + thread) * page_size;
		char *tail = head + page_size - sizeof(uint64_t);
		uint64_t first = word_at(head), last = word_at(tail);

		check(first == expected[page] && last == expected[page],
		      "page %ld of thread %ld holds %#lx and %#lx, expected %#lx",
		      page, thread, first, last, expected[page]);
		if (random_below(&random, 8)) {
			expected[page] = random_next(&random);
			store(head, expected[page]);
			store(tail, expected[page]);
		} else {
			must(madvise(head, page_size, MADV_DONTNEED));
			if (!shared)
				expected[page] = 0;
		}
	}
	verified += count;
}

static void map_move_unmap(uint64_t stamp)
{
	size_t size = SCRATCH_PAGES * page_size;
	char *start = mmap(NULL, size, PROT_RW, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	check(start != MAP_FAILED, "mmap: %s", strerror(errno));
	for (size_t at = 0; at < size; at += page_size) {
		check(!word_at(start + at), "a new mapping is not zero");
		word_at(start + at) = stamp + at;
	}
	start = mremap(start, size, 2 * size, MREMAP_MAYMOVE);
	check(start != MAP_FAILED, "mremap: %s", strerror(errno));
	for (size_t at = 0; at < 2 * size; at += page_size)
		check(word_at(start + at) == (at < size ? stamp + at : 0), "mremap changed data");
	must(munmap(start, 2 * size));
}

static void churn_neighbours(long unused)
{
	(void)unused;
	for (uint64_t random = run_seed(); !stopping; changes++)
		map_move_unmap(random_next(&random));
}

static uint64_t checksum(void)
{
	uint64_t sum = 0;

	for (size_t at = 0; at < bytes; at += page_size)
		sum += word_at(memory + at);
	return sum;
}

static void fork_snapshot(void)
{
	pid_t child = fork_child();

	if (!child) {
		uint64_t sum = checksum();

		sched_yield();
		check(shared || sum == checksum(), "the parent's writes reached its child");
		_exit(0);
	}
	wait_for(child);
}

static void change_range(uint64_t *random)
{
	long first = random_below(random, bytes / page_size);
	size_t size = (1 + random_below(random, bytes / page_size - first)) * page_size;
	char *start = memory + first * page_size;

	switch (random_below(random, 4)) {
	case 0:
		protection_epoch++;
		must(mprotect(start, size, PROT_READ));
		must(mprotect(start, size, PROT_RW));
		protection_epoch++;
		break;
	case 1: /* splits the VMA, then merges it */
		must(madvise(start, size, MADV_RANDOM));
		must(madvise(start, size, MADV_NORMAL));
		break;
	case 2:
		must(madvise(start, size, MADV_COLD));
		break;
	default:
		fork_snapshot();
	}
}

int main(int argc, char **argv)
{
	struct crew *faulters, *neighbour;
	uint64_t random = ~run_seed();

	(void)argc;
	threads = MAX(2, cpu_count() - 1);
	OPTIONS(argv, { "threads", .number = &threads }, { "seconds", .number = &seconds },
		{ "memory", .text = &kind });
	check(threads, "--threads must be at least 1");
	bytes = threads * PAGES * page_size;
	shared = strcmp(kind, "anonymous");
	check(!shared || !strcmp(kind, "shmem") || !strcmp(kind, "file"), "unknown memory %s", kind);
	memory = map_guarded(bytes, shared ? MAP_SHARED : MAP_PRIVATE,
			     strcmp(kind, "file") ? -1 : disk_file(bytes));

	faulters = start_threads(threads, fault_and_verify);
	neighbour = start_threads(1, churn_neighbours);
	for (double end = now() + seconds; now() < end; changes++)
		change_range(&random);
	stopping = true;
	join_threads(faulters);
	join_threads(neighbour);
	metric("pages_verified", verified);
	metric("vma_changes", changes);
	return 0;
}
