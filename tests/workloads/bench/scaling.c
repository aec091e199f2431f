/* Loads in the manner of pft, will-it-scale and ebizzy, which show how faults scale. */
#include "bench.h"

#define EBIZZY_CHUNKS 8
#define EBIZZY_PAGES 32

static char *common;

/* pft: all threads fault on one VMA, each under page tables of its own. */
static size_t slice_size(void)
{
	return MAX(STEP_BYTES, pmd_size());
}

static void prepare_pft(void)
{
	common = map_guarded(worker_count * slice_size(), MAP_PRIVATE, -1);
	madvise(common, worker_count * slice_size(), MADV_NOHUGEPAGE);
}

static long write_and_drop(char *slice)
{
	write_pages(slice, STEP_PAGES);
	must(madvise(slice, STEP_BYTES, MADV_DONTNEED));
	return STEP_PAGES;
}

static long pft(struct worker *worker)
{
	return write_and_drop(common + worker->index * slice_size());
}

/* The same, on a VMA for each thread */
static void map_slice(struct worker *worker)
{
	worker->memory = map_guarded(slice_size(), MAP_PRIVATE, -1);
	madvise(worker->memory, slice_size(), MADV_NOHUGEPAGE);
}

static long pft_apart(struct worker *worker)
{
	return write_and_drop(worker->memory);
}

/* will-it-scale: each worker maps, faults and unmaps for itself. */
static long map_write_unmap(int flags, int fd)
{
	char *start = map_pages(STEP_BYTES, flags, fd);

	write_pages(start, STEP_PAGES);
	must(munmap(start, STEP_BYTES));
	return STEP_PAGES;
}

static void open_file(struct worker *worker)
{
	worker->fd = memory_file(STEP_BYTES, 0);
}

static long fault_private(struct worker *worker)
{
	return map_write_unmap(MAP_PRIVATE, worker->fd);
}

static long fault_shared(struct worker *worker)
{
	return map_write_unmap(MAP_SHARED, worker->fd);
}

static long map_and_unmap(struct worker *worker)
{
	(void)worker;
	for (int i = 0; i < 16; i++)
		must(munmap(map_pages(STEP_BYTES, MAP_PRIVATE, -1), STEP_BYTES));
	return 16;
}

/* A writer's work on VMAs, with no pages in them. An operation is a split and a merge. */
static long split_and_merge(struct worker *worker)
{
	for (long page = 1; page < STEP_PAGES; page += 2)
		must(mprotect(worker->memory + page * page_size, page_size, PROT_READ));
	must(mprotect(worker->memory, STEP_BYTES, PROT_RW));
	return STEP_PAGES;
}

/* Not the growth of Slab in meminfo: with 64 KiB pages, partial slabs outweigh a lock's size. */
static void report_vma_memory(void)
{
	const char *lock = "/sys/kernel/slab/vma_lock/slab_size";
	long bytes = read_number("/sys/kernel/slab/vm_area_struct/slab_size");

	/* A kernel may have no such locks, or keep them inside the VMA. */
	metric("vma_bytes", bytes + (access(lock, F_OK) ? 0 : read_number(lock)));
}

/* ebizzy: copy a chunk of sorted records to new memory, and look one up in it. */
static long chunk_records(void)
{
	return EBIZZY_PAGES * page_size / sizeof(uint64_t);
}

static void prepare_ebizzy(void)
{
	common = map_guarded(EBIZZY_CHUNKS * EBIZZY_PAGES * page_size, MAP_PRIVATE, -1);
	for (long i = 0; i < EBIZZY_CHUNKS * chunk_records(); i++)
		((uint64_t *)common)[i] = i;
}

static int compare_records(const void *left, const void *right)
{
	uint64_t a = *(const uint64_t *)left, b = *(const uint64_t *)right;

	return (a > b) - (a < b);
}

static long ebizzy(struct worker *worker)
{
	uint64_t key = random_below(&worker->random, EBIZZY_CHUNKS * chunk_records());
	size_t bytes = EBIZZY_PAGES * page_size;
	char *copy = map_pages(bytes, MAP_PRIVATE, -1);

	memcpy(copy, common + key / chunk_records() * bytes, bytes);
	check(bsearch(&key, copy, chunk_records(), sizeof(key), compare_records),
	      "record %lu is not in its copy", key);
	must(munmap(copy, bytes));
	return 1;
}

const struct load scaling_loads[] = {
	{ "pft", pft, .prepare = prepare_pft },
	{ "pft-apart", pft_apart, .enter = map_slice },
	{ "fault-anon", fault_private, .enter = NULL },
	{ "fault-file", fault_private, .enter = open_file },
	{ "fault-shared", fault_shared, .enter = open_file },
	{ "mmap", map_and_unmap, .enter = NULL },
	{ "split-vmas", split_and_merge, .enter = map_slice },
	{ "vma-memory", split_and_merge, .enter = map_slice, .report = report_vma_memory },
	{ "ebizzy", ebizzy, .prepare = prepare_ebizzy },
	{ 0 },
};
