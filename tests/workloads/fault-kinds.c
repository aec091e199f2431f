/* One of each kind of page fault: it must happen, and leave the right data. */
#include <fcntl.h>
#include <linux/userfaultfd.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include "workload.h"

static void read_faults(char *address, uint64_t expected)
{
	long before = thread_faults(false);
	uint64_t value = word_at(address);

	check(thread_faults(false) > before, "a read took no fault");
	check(value == expected, "read %#lx, expected %#lx", value, expected);
}

static void write_faults(char *address, uint64_t value)
{
	long before = thread_faults(false);

	word_at(address) = value;
	check(thread_faults(false) > before, "a write took no fault");
	check(word_at(address) == value, "a write was lost");
}

static void anonymous(void)
{
	char *page = map_guarded(page_size, MAP_PRIVATE, -1);

	write_faults(page, 1);
	for (size_t at = sizeof(uint64_t); at < page_size; at++)
		check(!page[at], "byte %zu of a new page is not zero", at);
	must(madvise(page, page_size, MADV_DONTNEED));
	read_faults(page, 0);
}

static void zero_page(void)
{
	char *first = map_guarded(page_size, MAP_PRIVATE, -1);
	char *second = map_guarded(page_size, MAP_PRIVATE, -1);

	read_faults(first, 0);
	read_faults(second, 0);
	write_faults(first, 1);
	check(!word_at(second), "a write reached the zero page");
}

static void copy_on_write(void)
{
	char *page = map_guarded(page_size, MAP_PRIVATE, -1);
	pid_t child;

	word_at(page) = 1;
	word_at(page + 8) = 2;
	child = fork_child();
	if (!child) {
		write_faults(page, 3);
		check(word_at(page + 8) == 2, "the child's copy is incomplete");
		_exit(0);
	}
	wait_for(child);
	check(word_at(page) == 1, "the child's write reached its parent");
	write_faults(page, 4);
}

static void shared_and_private(int fd)
{
	char *shared = map_guarded(page_size, MAP_SHARED, fd);
	char *private = map_guarded(page_size, MAP_PRIVATE, fd);
	uint64_t stored;

	write_faults(shared, 1);
	read_faults(private, 1);
	write_faults(private, 2);
	must(pread(fd, &stored, sizeof(stored), 0));
	check(stored == 1 && word_at(shared) == 1, "a private write reached the file");
}

static void shmem(void)
{
	shared_and_private(memory_file(page_size, 0));
}

static void major_fault_returns(char *page, uint64_t expected)
{
	long before = thread_faults(true);

	read_faults(page, expected);
	check(thread_faults(true) > before, "an evicted page came back without a major fault");
}

static void file(void)
{
	int fd = disk_file(page_size);

	shared_and_private(fd);
	fd = disk_file(page_size);
	must(pwrite(fd, &(uint64_t){ 7 }, sizeof(uint64_t), 0));
	must(fsync(fd));
	check(!posix_fadvise(fd, 0, 0, POSIX_FADV_DONTNEED), "cannot drop the page cache");
	major_fault_returns(map_guarded(page_size, MAP_SHARED, fd), 7);
}

static void swap(void)
{
	char *page = map_guarded(page_size, MAP_PRIVATE, -1);
	unsigned char resident = 1;

	word_at(page) = 7;
	/* Reclaim passes over a page that waits in another CPU's LRU batch. */
	for (double end = now() + 5; resident & 1; usleep(1000)) {
		check(now() < end, "the page was never swapped out");
		write_text("/proc/sys/vm/compact_memory", "1"); /* drains those batches */
		must(madvise(page, page_size, MADV_PAGEOUT));
		must(mincore(page, page_size, &resident));
	}
	major_fault_returns(page, 7);
}

static void transparent_huge(void)
{
	char *huge = map_guarded(pmd_size(), MAP_PRIVATE, -1);
	long before = vmstat("thp_fault_alloc");

	must(madvise(huge, pmd_size(), MADV_HUGEPAGE));
	write_faults(huge, 1);
	check(vmstat("thp_fault_alloc") > before, "the fault did not allocate a huge page");
	check(!word_at(huge + pmd_size() - 8), "the end of a new huge page is not zero");
}

static void hugetlb(void)
{
	char *huge;

	resize_huge_pool(1);
	huge = map_guarded(huge_page_size(), MAP_PRIVATE | MAP_HUGETLB, -1);
	check_huge_pool(1, 1, "after mmap");
	write_faults(huge, 1);
	check_huge_pool(0, 0, "after the fault");
	must(munmap(huge, huge_page_size()));
	check_huge_pool(1, 0, "after munmap");
}

static void stack(void)
{
	/* Far from anything accessible, or the guard gap forbids growth */
	size_t room = 1024 * page_size;
	char *bottom = reserve(room, page_size), *top = bottom + room - page_size;

	must(munmap(bottom, room));
	check(mmap(top, page_size, PROT_RW, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED | MAP_GROWSDOWN,
		   -1, 0) == top, "cannot map a stack: %s", strerror(errno));
	for (int page = 1; page <= 8; page++)
		write_faults(top - page * page_size, page);
}

static void signals(void)
{
	char *page = map_guarded(page_size, MAP_PRIVATE, -1);
	char *past_end = map_guarded(page_size, MAP_SHARED, memory_file(0, 0));
	uint64_t value;

	check(!try_write(page, 1), "cannot write to a writable page");
	must(mprotect(page, page_size, PROT_READ));
	check(try_write(page, 2) == SIGSEGV, "no SIGSEGV for a write to a read-only page");
	check(!try_read(page, &value) && value == 1, "a read-only page lost its data");
	must(mprotect(page, page_size, PROT_NONE));
	check(try_read(page, &value) == SIGSEGV, "no SIGSEGV for a read of a PROT_NONE page");
	must(munmap(page, page_size));
	check(try_read(page, &value) == SIGSEGV, "no SIGSEGV for an unmapped page");
	check(try_read(past_end, &value) == SIGBUS, "no SIGBUS past the end of a file");
}

static int uffd;

static void serve_userfault(long unused)
{
	char *source = map_guarded(page_size, MAP_PRIVATE, -1);
	struct uffdio_copy copy = { .src = (uintptr_t)source, .len = page_size };
	struct uffd_msg message;

	(void)unused;
	word_at(source) = 7;
	must(read(uffd, &message, sizeof(message)));
	copy.dst = message.arg.pagefault.address;
	must(ioctl(uffd, UFFDIO_COPY, &copy));
}

static void userfault(void)
{
	char *page = map_guarded(page_size, MAP_PRIVATE, -1);
	struct uffdio_api api = { .api = UFFD_API };
	struct uffdio_register range = {
		.range = { (uintptr_t)page, page_size }, .mode = UFFDIO_REGISTER_MODE_MISSING,
	};
	struct crew *server;

	must(uffd = syscall(SYS_userfaultfd, 0));
	must(ioctl(uffd, UFFDIO_API, &api));
	must(ioctl(uffd, UFFDIO_REGISTER, &range));
	server = start_threads(1, serve_userfault);
	read_faults(page, 7);
	join_threads(server);
}

int main(int argc, char **argv)
{
	static const struct scenario scenarios[] = {
		{ "anonymous", anonymous }, { "zero-page", zero_page }, { "cow", copy_on_write },
		{ "shmem", shmem },	    { "file", file },		{ "swap", swap },
		{ "thp", transparent_huge }, { "hugetlb", hugetlb },	{ "stack", stack },
		{ "signals", signals },	    { "userfault", userfault },
	};

	run_scenario(argc == 2 ? argv[1] : NULL, scenarios, ARRAY_SIZE(scenarios));
	return 0;
}
