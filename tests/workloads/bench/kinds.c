/*
 * One kind of fault or page-table change at a time, so that a slowdown points
 * at its path. A second thread spins meanwhile: every TLB flush then has a CPU
 * to interrupt, and shows in the counters.
 */
#include <sys/wait.h>
#include "bench.h"

static void spin(void)
{
}

static void map_anonymous(struct worker *worker)
{
	worker->memory = map_guarded(STEP_BYTES, MAP_PRIVATE, -1);
	write_pages(worker->memory, STEP_PAGES);
}

static void map_file(struct worker *worker, int fd)
{
	worker->memory = map_guarded(STEP_BYTES, MAP_SHARED, fd);
	write_pages(worker->memory, STEP_PAGES);
}

static void map_disk_file(struct worker *worker)
{
	map_file(worker, disk_file(STEP_BYTES));
}

static void map_shmem(struct worker *worker)
{
	map_file(worker, memory_file(STEP_BYTES, 0));
}

static long drop_and_read(struct worker *worker)
{
	must(madvise(worker->memory, STEP_BYTES, MADV_DONTNEED));
	for (long page = 0; page < STEP_PAGES; page++)
		word_at(worker->memory + page * page_size);
	return STEP_PAGES;
}

static long drop_and_write(struct worker *worker)
{
	must(madvise(worker->memory, STEP_BYTES, MADV_DONTNEED));
	return write_pages(worker->memory, STEP_PAGES);
}

static long copy_on_write(struct worker *worker)
{
	pid_t child = fork_child();

	while (!child)
		pause();
	write_pages(worker->memory, STEP_PAGES);
	kill(child, SIGKILL);
	must(waitpid(child, NULL, 0));
	return STEP_PAGES;
}

/* The child is gone, so the write faults need not copy. */
static long reuse(struct worker *worker)
{
	pid_t child = fork_child();

	if (!child)
		_exit(0);
	wait_for(child);
	return write_pages(worker->memory, STEP_PAGES);
}

static long swap(struct worker *worker)
{
	must(madvise(worker->memory, STEP_BYTES, MADV_PAGEOUT));
	return write_pages(worker->memory, STEP_PAGES);
}

static long protect(struct worker *worker)
{
	must(mprotect(worker->memory, STEP_BYTES, PROT_READ));
	must(mprotect(worker->memory, STEP_BYTES, PROT_RW));
	return write_pages(worker->memory, STEP_PAGES);
}

static void map_with_room(struct worker *worker)
{
	map_anonymous(worker);
	worker->other = reserve(STEP_BYTES, pmd_size());
}

static long remap(struct worker *worker)
{
	char *moved = mremap(worker->memory, STEP_BYTES, STEP_BYTES, MREMAP_MAYMOVE | MREMAP_FIXED,
			     worker->other);

	check(moved != MAP_FAILED, "mremap failed: %s", strerror(errno));
	worker->other = worker->memory;
	worker->memory = moved;
	return write_pages(moved, STEP_PAGES);
}

static long migrate(struct worker *worker)
{
	must(move_to_node(worker->memory, page_size, STEP_PAGES, !node_of(worker->memory)));
	return write_pages(worker->memory, STEP_PAGES);
}

static void map_huge(struct worker *worker)
{
	worker->memory = map_guarded(pmd_size(), MAP_PRIVATE, -1);
	must(madvise(worker->memory, pmd_size(), MADV_HUGEPAGE));
}

/* A new mapping each time, since a page table left behind would stand in a huge page's way. */
static long fault_huge(struct worker *worker)
{
	check(mmap(worker->memory, pmd_size(), PROT_RW, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED,
		   -1, 0) != MAP_FAILED, "mmap failed: %s", strerror(errno));
	must(madvise(worker->memory, pmd_size(), MADV_HUGEPAGE));
	write_pages(worker->memory, pmd_size() / page_size);
	return 1;
}

const struct load kind_loads[] = {
	{ "zero-page", drop_and_read, .enter = map_anonymous, .disturb = spin },
	{ "file-read", drop_and_read, .enter = map_disk_file, .disturb = spin },
	{ "file-write", drop_and_write, .enter = map_disk_file, .disturb = spin },
	{ "shmem-read", drop_and_read, .enter = map_shmem, .disturb = spin },
	{ "cow", copy_on_write, .enter = map_anonymous, .disturb = spin },
	{ "reuse", reuse, .enter = map_anonymous, .disturb = spin },
	{ "swap", swap, .enter = map_anonymous, .disturb = spin },
	{ "mprotect", protect, .enter = map_anonymous, .disturb = spin },
	{ "mremap", remap, .enter = map_with_room, .disturb = spin },
	{ "migrate", migrate, .enter = map_anonymous, .disturb = spin },
	{ "thp", fault_huge, .enter = map_huge, .disturb = spin },
	{ 0 },
};
