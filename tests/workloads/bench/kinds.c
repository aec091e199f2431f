/*
 * One kind of fault or page-table change at a time, so that a slowdown points
 * at its path. A second thread spins meanwhile: every TLB flush then has a CPU
 * to interrupt, and shows in the counters.
 */
#include <fcntl.h>
#include <sys/wait.h>
#include "bench.h"

const char *memory_kind = "base";

/* What a step works on, and what that counts for: its pages, or one huge page. */
static size_t bytes;
static long operations;

static long write_all(struct worker *worker)
{
	write_pages(worker->memory, bytes / page_size);
	return operations;
}

static void map_untouched(struct worker *worker)
{
	bool is_thp = !strcmp(memory_kind, "thp"), is_mthp = !strcmp(memory_kind, "mthp");
	bool is_hugetlb = !strcmp(memory_kind, "hugetlb");

	check(is_thp || is_mthp || is_hugetlb || !strcmp(memory_kind, "base"),
	      "--memory base, mthp, thp or hugetlb");
	bytes = is_thp ? pmd_size() : is_hugetlb ? huge_page_size() : STEP_BYTES;
	operations = is_thp || is_hugetlb ? 1 : STEP_PAGES;
	worker->memory = map_guarded(bytes, MAP_PRIVATE | (is_hugetlb ? MAP_HUGETLB : 0), -1);
	if (is_thp || is_mthp)
		must(madvise(worker->memory, bytes, MADV_HUGEPAGE));
}

static void map_anonymous(struct worker *worker)
{
	map_untouched(worker);
	write_all(worker);
}

static void map_file(struct worker *worker, int fd)
{
	bytes = STEP_BYTES;
	operations = STEP_PAGES;
	worker->fd = fd;
	worker->memory = map_guarded(bytes, MAP_SHARED, fd);
	write_all(worker);
}

static void map_disk_file(struct worker *worker)
{
	map_file(worker, disk_file(STEP_BYTES));
}

static void map_clean_file(struct worker *worker)
{
	map_disk_file(worker);
	must(fsync(worker->fd));
}

static void map_shmem(struct worker *worker)
{
	map_file(worker, memory_file(STEP_BYTES, 0));
}

static long drop_and_read(struct worker *worker)
{
	must(madvise(worker->memory, bytes, MADV_DONTNEED));
	for (size_t at = 0; at < bytes; at += page_size)
		word_at(worker->memory + at);
	return operations;
}

static long evict_and_read(struct worker *worker)
{
	must(madvise(worker->memory, bytes, MADV_DONTNEED));
	check(!posix_fadvise(worker->fd, 0, bytes, POSIX_FADV_DONTNEED), "cannot evict the file");
	return drop_and_read(worker);
}

static long drop_and_write(struct worker *worker)
{
	must(madvise(worker->memory, bytes, MADV_DONTNEED));
	return write_all(worker);
}

static long copy_on_write(struct worker *worker)
{
	pid_t child = fork_child();

	while (!child)
		pause();
	write_all(worker);
	kill(child, SIGKILL);
	must(waitpid(child, NULL, 0));
	return operations;
}

/* The child is gone, so the write faults need not copy. */
static long reuse(struct worker *worker)
{
	pid_t child = fork_child();

	if (!child)
		_exit(0);
	wait_for(child);
	return write_all(worker);
}

static long swap(struct worker *worker)
{
	must(madvise(worker->memory, bytes, MADV_PAGEOUT));
	return write_all(worker);
}

static long protect(struct worker *worker)
{
	must(mprotect(worker->memory, bytes, PROT_READ));
	must(mprotect(worker->memory, bytes, PROT_RW));
	return write_all(worker);
}

static void map_with_room(struct worker *worker)
{
	map_anonymous(worker);
	worker->other = reserve(bytes, pmd_size());
}

static long remap(struct worker *worker)
{
	char *moved = mremap(worker->memory, bytes, bytes, MREMAP_MAYMOVE | MREMAP_FIXED,
			     worker->other);

	check(moved != MAP_FAILED, "mremap failed: %s", strerror(errno));
	worker->other = worker->memory;
	worker->memory = moved;
	return write_all(worker);
}

static long migrate(struct worker *worker)
{
	must(move_to_node(worker->memory, bytes / operations, operations,
			  !node_of(worker->memory)));
	return write_all(worker);
}

/* A new mapping each time, since a page table left behind would stand in a huge page's way. */
static long fault_huge(struct worker *worker)
{
	check(mmap(worker->memory, bytes, PROT_RW, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED,
		   -1, 0) != MAP_FAILED, "mmap failed: %s", strerror(errno));
	must(madvise(worker->memory, bytes, MADV_HUGEPAGE));
	return write_all(worker);
}

/* Advice for a part of a huge page splits it. */
static long split(struct worker *worker)
{
	fault_huge(worker);
	must(madvise(worker->memory, page_size, MADV_COLD));
	return operations;
}

const struct load kind_loads[] = {
	{ "zero-page", drop_and_read, .enter = map_anonymous, .disturb = stay_busy },
	{ "first-write", drop_and_write, .enter = map_anonymous, .disturb = stay_busy },
	{ "file-read", drop_and_read, .enter = map_disk_file, .disturb = stay_busy },
	{ "file-write", drop_and_write, .enter = map_disk_file, .disturb = stay_busy },
	{ "file-cold", evict_and_read, .enter = map_clean_file, .disturb = stay_busy },
	{ "shmem-read", drop_and_read, .enter = map_shmem, .disturb = stay_busy },
	{ "cow", copy_on_write, .enter = map_anonymous, .disturb = stay_busy },
	{ "reuse", reuse, .enter = map_anonymous, .disturb = stay_busy },
	{ "swap", swap, .enter = map_anonymous, .disturb = stay_busy },
	{ "mprotect", protect, .enter = map_anonymous, .disturb = stay_busy },
	{ "mremap", remap, .enter = map_with_room, .disturb = stay_busy },
	{ "migrate", migrate, .enter = map_anonymous, .disturb = stay_busy },
	{ "fault-huge", fault_huge, .enter = map_untouched, .disturb = stay_busy },
	{ "split", split, .enter = map_untouched, .disturb = stay_busy },
	{ 0 },
};
