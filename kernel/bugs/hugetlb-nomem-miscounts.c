// SPDX-License-Identifier: GPL-2.0
/* Needs two huge pages, and CONFIG_FAILSLAB set as in bugs.yaml. See hugetlb-nomem-miscounts.txt. */
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include <err.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

static long meminfo(const char *format)
{
	FILE *file = fopen("/proc/meminfo", "r");
	char line[128];
	unsigned long value = 0;

	while (fgets(line, sizeof(line), file))
		sscanf(line, format, &value);
	fclose(file);
	return value;
}

int main(void)
{
	size_t size = meminfo("Hugepagesize: %lu") << 10;
	int fd = memfd_create("pages", MFD_HUGETLB), failing = open("/proc/self/make-it-fail", O_WRONLY);
	char *start = mmap(NULL, 2 * size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	long reserved;

	if (failing < 0 || start == MAP_FAILED)
		err(2, "setting up");
	/* This leaves a page table, and no page cache and no reservation. */
	start[0] = 1;
	fallocate(fd, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, 0, size);
	dprintf(failing, "1");
	madvise(start, size, 23 /* MADV_POPULATE_WRITE */);
	dprintf(failing, "0");
	munmap(start, 2 * size);
	close(fd);
	if ((reserved = meminfo("HugePages_Rsvd: %lu")))
		printf("FAIL: HugePages_Rsvd is %ld, and nothing is mapped\n", reserved);
	return !!reserved;
}
