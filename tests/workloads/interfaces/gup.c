/* The kernel, or a device, writes to user memory that is still shared with a child. */
#include <linux/futex.h>
#include <sys/ioctl.h>
#include "interfaces.h"

#define PAGES 8

/* lib/test_hmm_uapi.h is never installed. */
#define HMM_DMIRROR_EXCLUSIVE _IOWR('H', 5, uint64_t[5])
#define HMM_DMIRROR_CHECK_EXCLUSIVE _IOWR('H', 6, uint64_t[5])

static int release_fd;

/* It must find its pages as they were at the fork. */
static pid_t share_with_child(char *start, long pages)
{
	pid_t child;
	int ends[2];
	char byte;

	fill(start, pages);
	must(pipe(ends));
	if (!(child = fork_child())) {
		must(read(ends[0], &byte, 1));
		verify(start, pages, "in the child");
		_exit(0);
	}
	release_fd = ends[1];
	return child;
}

static void finish(pid_t child)
{
	must(write(release_fd, "", 1));
	wait_for(child);
}

void check_direct_io(void)
{
	size_t bytes = PAGES * page_size;
	char *source = new_pages(PAGES + 1) + page_size;
	int fd = disk_file(0);

	fill(source - page_size, PAGES + 1);
	must(fcntl(fd, F_SETFL, O_DIRECT));
	equal(write(fd, source, bytes), bytes);
	for (int is_huge = 0; is_huge <= 1; is_huge++) {
		char *start = map_guarded(pmd_size(), MAP_PRIVATE, -1);
		pid_t child;

		madvise(start, pmd_size(), is_huge ? MADV_HUGEPAGE : MADV_NOHUGEPAGE);
		child = share_with_child(start, PAGES / 2);
		equal(pread(fd, start, bytes, 0), bytes);
		finish(child);
		/* Data that came through a pin must count as dirty. */
		must(madvise(start, bytes, MADV_PAGEOUT));
		check(!memcmp(start, source, bytes), "direct I/O read the wrong data");
		must(mprotect(start, pmd_size(), PROT_READ));
		refused(pread(fd, start, bytes, 0), EFAULT);
	}
}

/* The operation cannot sleep, so the kernel must fault the page in by hand and try again. */
void check_futex(void)
{
	int add_one = FUTEX_OP(FUTEX_OP_ADD, 1, FUTEX_OP_CMP_EQ, 0), other = 0;
	char *start = new_pages(3);
	pid_t child = share_with_child(start, 2);

	must(syscall(SYS_futex, &other, FUTEX_WAKE_OP_PRIVATE, 1, 1, start, add_one));
	must(syscall(SYS_futex, &other, FUTEX_WAKE_OP, 1, 1, start + page_size, add_one));
	must(syscall(SYS_futex, &other, FUTEX_WAKE_OP_PRIVATE, 1, 1, start + 2 * page_size, add_one));
	finish(child);
	check(word_at(start) == 2 && word_at(start + page_size) == 3 && word_at(start + 2 * page_size) == 1,
	      "a futex operation was lost");
	must(mprotect(start, page_size, PROT_READ));
	refused(syscall(SYS_futex, &other, FUTEX_WAKE_OP_PRIVATE, 1, 1, start, add_one), EFAULT);
}

static void give_to_device(int device, char *start)
{
	char *copy = new_pages(PAGES);
	uint64_t request[5] = { (uintptr_t)start, (uintptr_t)copy, PAGES };

	must(ioctl(device, HMM_DMIRROR_EXCLUSIVE, request));
	verify(copy, PAGES, "on the device");
	equal(count_entries(start, PAGES, PAGEMAP_PRESENT), 0);
}

/* The CPU takes each page back by touching it, and the device must hear of that. */
void check_device_exclusive(void)
{
	int device = open("/dev/hmm_dmirror0", O_RDWR);
	char *start = new_pages(PAGES);

	if (device < 0)
		lacks("test-hmm", "test_hmm device");
	fill(start, PAGES);
	give_to_device(device, start);
	must(mprotect(start, PAGES * page_size, PROT_READ));
	verify(start, PAGES, "back from the device");
	equal(try_write(start, 0), SIGSEGV);
	must(ioctl(device, HMM_DMIRROR_CHECK_EXCLUSIVE, (uint64_t[5]){ (uintptr_t)start, 0, PAGES }));
	must(mprotect(start, PAGES * page_size, PROT_RW));
	give_to_device(device, start);
	finish(share_with_child(start, 0));
	verify(start, PAGES, "after a fork");
}
