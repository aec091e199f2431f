/* The cases made for per-VMA locks: faults that wait behind changes to other VMAs. */
#include <linux/userfaultfd.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include "bench.h"

#define LAUNCH_THREADS 25 /* for each worker: four make an application of a hundred */
#define SPIKE_THREADS 8
#define STACK_BYTES (256 << 10)
#define AREA_PAGES 4

struct starter {
	pthread_t thread;
	char *stack, *areas[2];
	double asked, ready;
};

/* The C library would reuse the stacks of ended threads, and skip the work of interest. */
static void start(struct starter *starter, void *(*run)(void *))
{
	pthread_attr_t attributes;

	*starter = (struct starter){ .asked = timestamp() };
	starter->stack = map_pages(STACK_BYTES + page_size, MAP_PRIVATE, -1);
	must(mprotect(starter->stack, page_size, PROT_NONE));
	pthread_attr_init(&attributes);
	pthread_attr_setstack(&attributes, starter->stack + page_size, STACK_BYTES);
	errno = pthread_create(&starter->thread, &attributes, run, starter);
	check(!errno, "cannot start a thread: %s", strerror(errno));
	pthread_attr_destroy(&attributes);
}

static void finish(struct starter *starter)
{
	pthread_join(starter->thread, NULL);
	must(munmap(starter->stack, STACK_BYTES + page_size));
	for (size_t i = 0; i < ARRAY_SIZE(starter->areas); i++)
		if (starter->areas[i])
			must(munmap(starter->areas[i], AREA_PAGES * page_size));
}

/* As a managed runtime's thread does: a signal stack and a table, each mapped and touched. */
static void *set_up_thread(void *argument)
{
	struct starter *starter = argument;

	for (size_t i = 0; i < ARRAY_SIZE(starter->areas); i++) {
		starter->areas[i] = map_pages(AREA_PAGES * page_size, MAP_PRIVATE, -1);
		write_pages(starter->areas[i], AREA_PAGES);
	}
	return NULL;
}

static long launch(struct worker *worker)
{
	struct starter starters[LAUNCH_THREADS];

	(void)worker;
	for (int i = 0; i < LAUNCH_THREADS; i++)
		start(&starters[i], set_up_thread);
	for (int i = 0; i < LAUNCH_THREADS; i++)
		finish(&starters[i]);
	return LAUNCH_THREADS;
}

static void *serve_request(void *argument)
{
	struct starter *starter = argument;

	write_pages(starter->stack + page_size, 1);
	starter->ready = timestamp();
	return NULL;
}

/* A pool grows for a spike. The latency is from the request to a thread that can work. */
static long spike(struct worker *worker)
{
	struct starter starters[SPIKE_THREADS];

	(void)worker;
	for (int i = 0; i < SPIKE_THREADS; i++)
		start(&starters[i], serve_request);
	for (int i = 0; i < SPIKE_THREADS; i++) {
		finish(&starters[i]);
		note_latency(starters[i].ready - starters[i].asked);
	}
	return SPIKE_THREADS;
}

static char *elsewhere;

static void map_elsewhere(void)
{
	elsewhere = map_guarded(STEP_BYTES, MAP_PRIVATE, -1);
	write_pages(elsewhere, STEP_PAGES);
}

static void protect_elsewhere(void)
{
	must(mprotect(elsewhere, STEP_BYTES, PROT_READ));
	must(mprotect(elsewhere, STEP_BYTES, PROT_RW));
}

static void map_own(struct worker *worker)
{
	worker->memory = map_guarded(2 * STEP_BYTES, MAP_PRIVATE, -1);
	madvise(worker->memory, 2 * STEP_BYTES, MADV_NOHUGEPAGE);
}

static long time_faults(struct worker *worker)
{
	for (long page = 0; page < 2 * STEP_PAGES; page++) {
		double before = timestamp();

		word_at(worker->memory + page * page_size) = 1;
		note_latency(timestamp() - before);
	}
	must(madvise(worker->memory, 2 * STEP_BYTES, MADV_DONTNEED));
	return 2 * STEP_PAGES;
}

static void register_own(struct worker *worker)
{
	struct uffdio_api api = { .api = UFFD_API };
	struct uffdio_register range = { .mode = UFFDIO_REGISTER_MODE_MISSING };

	map_own(worker);
	worker->other = map_guarded(page_size, MAP_PRIVATE | MAP_POPULATE, -1);
	range.range = (struct uffdio_range){ (uintptr_t)worker->memory, STEP_BYTES };
	must(worker->fd = syscall(SYS_userfaultfd, 0));
	must(ioctl(worker->fd, UFFDIO_API, &api));
	must(ioctl(worker->fd, UFFDIO_REGISTER, &range));
}

static long copy_in(struct worker *worker)
{
	for (long page = 0; page < STEP_PAGES; page++) {
		struct uffdio_copy copy = { .dst = (uintptr_t)worker->memory + page * page_size,
					    .src = (uintptr_t)worker->other, .len = page_size };

		must(ioctl(worker->fd, UFFDIO_COPY, &copy));
	}
	must(madvise(worker->memory, STEP_BYTES, MADV_DONTNEED));
	return STEP_PAGES;
}

const struct load thread_loads[] = {
	{ "launch", launch, .report = NULL },
	{ "pool", spike, .report = report_latencies },
	{ "beside-writer", time_faults, map_elsewhere, map_own, protect_elsewhere, report_latencies },
	{ "userfault", copy_in, map_elsewhere, register_own, protect_elsewhere, NULL },
	{ 0 },
};
