// SPDX-License-Identifier: GPL-2.0
/* Needs KSM running, with use_zero_pages. See hole-drops-ksm-zero-page.txt. */
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include <err.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

static long zero_pages(void)
{
	FILE *file = fopen("/sys/kernel/mm/ksm/ksm_zero_pages", "r");
	long count;

	if (!file || fscanf(file, "%ld", &count) != 1)
		err(2, "ksm_zero_pages");
	fclose(file);
	return count;
}

int main(void)
{
	size_t size = getpagesize();
	int fd = memfd_create("file", 0);
	long before = zero_pages();
	volatile char *page;

	if (pwrite(fd, "a", 1, 0) != 1 || ftruncate(fd, size))
		err(2, "the file");
	if ((page = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE, fd, 0)) == MAP_FAILED)
		err(2, "mmap");
	*page = 0; /* a private copy, all zeros */
	if (madvise((void *)page, size, MADV_MERGEABLE))
		err(2, "madvise");
	while (zero_pages() == before)
		usleep(10 * 1000);
	if (fallocate(fd, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, 0, size) || pwrite(fd, "b", 1, 0) != 1)
		err(2, "the hole");
	if (!*page)
		return 0;
	printf("FAIL: the private mapping wrote 0, and reads the file's '%c'\n", *page);
	return 1;
}
