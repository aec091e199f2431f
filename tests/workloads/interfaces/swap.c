/* Swap areas of other kinds than the runner's, and entries that many processes share. */
#include <poll.h>
#include <sys/swap.h>
#include <sys/wait.h>
#include "interfaces.h"

#define RAM_DISK "/dev/ram0"
#define SWAP_FILE "/faultfarm/disk/swap"
#define PAGES 24
#define CHILDREN 70 /* a byte of the swap map counts only to 62 */
#define PRIORITY(n) (SWAP_FLAG_PREFER | (n))

static void make_swap(const char *path, uint32_t version, uint32_t pages)
{
	char *header = new_pages(1);
	int fd;

	must(fd = open(path, O_CREAT | O_WRONLY, 0600));
	for (uint32_t i = 0; !strcmp(path, SWAP_FILE) && i <= pages; i++)
		equal(write(fd, header, page_size), page_size);
	memcpy(header + 1024, (uint32_t[]){ version, pages }, 8);
	memcpy(header + page_size - 10, "SWAPSPACE2", 10);
	equal(pwrite(fd, header, page_size, 0), page_size);
	must(fsync(fd));
	close(fd);
}

static char *swapped_pages(long count)
{
	char *start = new_pages(count);

	run_on_cpu(0); /* MADV_PAGEOUT misses the pages in another CPU's batch */
	fill(start, count);
	must(madvise(start, count * page_size, MADV_PAGEOUT));
	return start;
}

static long used_kib(const char *path)
{
	char text[1024], *line;
	long used = -1;

	read_text("/proc/swaps", text, sizeof(text));
	if ((line = strstr(text, path)))
		sscanf(line, "%*s %*s %*d %ld", &used);
	return used;
}

/* Returns in a child. The parent then turns swap off, so that a failure spoils no later case. */
static void start_clean(void)
{
	pid_t child;
	int status;

	if (access(RAM_DISK, W_OK))
		lacks("ram-disk", "RAM disk to swap to");
	if (!(child = fork_child()))
		return;
	must(waitpid(child, &status, 0));
	swapoff(SWAP_FILE);
	swapoff(RAM_DISK);
	check(WIFEXITED(status), "the test died of %s", signal_name(WTERMSIG(status)));
	exit(WEXITSTATUS(status));
}

void check_swap_devices(void)
{
	struct pollfd change = { open("/proc/swaps", O_RDONLY), POLLPRI, 0 };
	char *start;

	start_clean();
	make_swap(RAM_DISK, 2, 4 * PAGES);
	refused(swapon(RAM_DISK, 0), EINVAL);
	make_swap(RAM_DISK, 1, 1024);
	must(swapon(RAM_DISK, PRIORITY(1) | SWAP_FLAG_DISCARD));
	refused(swapon(RAM_DISK, 0), EBUSY);
	check(poll(&change, 1, 0) == 1, "/proc/swaps does not signal a new area");
	make_swap(SWAP_FILE, 1, 4 * PAGES);
	must(swapon(SWAP_FILE, PRIORITY(2)));
	refused(truncate(SWAP_FILE, 0), ETXTBSY);

	start = swapped_pages(PAGES);
	equal(count_entries(start, PAGES, PAGEMAP_SWAPPED), PAGES);
	check(used_kib(SWAP_FILE) > 0 && !used_kib(RAM_DISK), "the area of lower priority was used first");
	must(swapoff(SWAP_FILE));
	equal(count_entries(start, PAGES, PAGEMAP_PRESENT), PAGES);
	refused(swapoff(SWAP_FILE), EINVAL);
	must(madvise(start, PAGES * page_size, MADV_PAGEOUT));
	check(used_kib(RAM_DISK) > 0, "the area that is left was not used");
	verify(start, PAGES, "after two swap areas");

	must(truncate(SWAP_FILE, page_size));
	must(truncate(SWAP_FILE, (4 * PAGES + 1) * page_size));
	refused(swapon(SWAP_FILE, 0), EINVAL); /* it has holes */
}

/* The kernel must make room by dropping what is both in memory and on swap. */
void check_swap_full(void)
{
	long room = 600, count = 2 * room, swapped;
	char *start;

	start_clean();
	make_swap(RAM_DISK, 1, room);
	must(swapon(RAM_DISK, 0));
	start = swapped_pages(count);
	for (int round = 0; round < 2; round++) {
		swapped = count_entries(start, count, PAGEMAP_SWAPPED);
		check(swapped > room / 2 && swapped <= room, "%ld pages are in %ld pages of swap", swapped, room);
		must(madvise(start, count * page_size, MADV_WILLNEED));
		verify(start, count, "with swap full");
		must(madvise(start, count * page_size, MADV_PAGEOUT));
	}
	must(swapoff(RAM_DISK));
	verify(start, count, "after swapoff");
}

void check_swap_shared(void)
{
	char *start = swapped_pages(2), byte;
	pid_t children[CHILDREN];
	int ends[2];

	equal(count_entries(start, 2, PAGEMAP_SWAPPED), 2);
	must(pipe(ends));
	for (int i = 0; i < CHILDREN; i++)
		if (!(children[i] = fork_child())) {
			close(ends[1]);
			must(read(ends[0], &byte, 1));
			verify(start, i % 2 * 2, "in a child");
			_exit(0);
		}
	equal(smaps_kib(start, "SwapPss"), 2 * page_size / (CHILDREN + 1) >> 10);
	close(ends[1]);
	for (int i = 0; i < CHILDREN; i++)
		wait_for(children[i]);
	equal(smaps_kib(start, "SwapPss"), 2 * page_size >> 10);
	verify(start, 2, "after the children have gone");
}
