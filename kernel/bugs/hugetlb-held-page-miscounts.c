// SPDX-License-Identifier: GPL-2.0
/* Needs nr_hugepages=1. See hugetlb-held-page-miscounts.txt. */
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include <err.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/uio.h>
#include <unistd.h>

static long meminfo(const char *format)
{
	FILE *file = fopen("/proc/meminfo", "r");
	unsigned long value = 0;
	char line[128];

	while (fgets(line, sizeof(line), file))
		sscanf(line, format, &value);
	fclose(file);
	return value;
}

int main(void)
{
	size_t size = meminfo("Hugepagesize: %lu") << 10;
	char *page = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_HUGETLB, -1, 0);
	long reserved;
	int ends[2];

	if (page == MAP_FAILED || pipe(ends))
		err(2, "mmap or pipe");
	*page = 1;
	if (vmsplice(ends[1], &(struct iovec){ page, 1 }, 1, 0) != 1 || munmap(page, size))
		err(2, "vmsplice or munmap");
	reserved = meminfo("HugePages_Rsvd: %lu");
	if (reserved)
		printf("FAIL: nothing is mapped, and %ld pages are reserved\n", reserved);
	return reserved != 0;
}
