/* Benchmarks. Each load is a step that pinned workers repeat, for a time or a number of times. */
#ifndef BENCH_H
#define BENCH_H

#include "workload.h"

#define STEP_PAGES 128
#define STEP_BYTES (STEP_PAGES * page_size)

struct worker {
	long index, operations;
	double finished;
	uint64_t random;
	char *memory, *other;
	int fd, peer;
};

struct load {
	const char *name;
	long (*step)(struct worker *worker); /* returns the operations done */
	void (*prepare)(void);		     /* once, before any worker */
	void (*enter)(struct worker *worker);
	void (*disturb)(void); /* one more thread repeats this meanwhile */
	void (*report)(void);
};

/* Each table ends with an empty entry. */
extern const struct load scaling_loads[], kind_loads[], thread_loads[], network_loads[],
	program_loads[];

/* harness.c */
extern long worker_count;
extern long steps; /* of each worker, if the work is fixed and its costs are counted */
void measure(const struct load *load, bool as_processes, double seconds);
void stay_busy(void); /* a disturbance that leaves the kernel alone */
void let_children_spread(void);

/* kinds.c */
extern const char *memory_kind;

/* latency.c */
double timestamp(void); /* 0 while costs are counted, since reading a clock may be one */
void note_latency(double seconds);
void forget_latencies(void);
void report_latencies(void);

/* programs.c */
void act_as_compiler(void);

static inline char *map_pages(size_t bytes, int flags, int fd)
{
	char *start = mmap(NULL, bytes, PROT_RW, flags | (fd < 0 ? MAP_ANONYMOUS : 0), fd, 0);

	check(start != MAP_FAILED, "cannot map %zu bytes: %s", bytes, strerror(errno));
	return start;
}

static inline long write_pages(char *start, long pages)
{
	for (long page = 0; page < pages; page++)
		word_at(start + page * page_size) = page + 1;
	return pages;
}

#endif
