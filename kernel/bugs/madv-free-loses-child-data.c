// SPDX-License-Identifier: GPL-2.0
/* Needs swap on a RAM disk or zram, and cgroup v2. See madv-free-loses-child-data.txt. */
#include <err.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

int main(void)
{
	size_t size = getpagesize();
	volatile char *page = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	int ends[2], status;
	char byte;

	*page = 42;
	if (!fork()) /* so that the page comes back from swap read-only, and clean */
		_exit(0);
	wait(NULL);
	if (madvise((void *)page, size, MADV_PAGEOUT) || *page != 42 || pipe(ends))
		err(2, "setting up");
	if (!fork())
		_exit(read(ends[0], &byte, 1) != 1 || *page != 42);
	madvise((void *)page, size, MADV_FREE);
	dprintf(open("/sys/fs/cgroup/memory.reclaim", O_WRONLY), "1G");
	dprintf(ends[1], ".");
	wait(&status);
	if (status)
		puts("FAIL: the child has lost its data");
	return !!status;
}
