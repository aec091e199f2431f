// SPDX-License-Identifier: GPL-2.0
/* See mremap-shrink-leaks-commitment.txt. */
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include <err.h>
#include <stdio.h>
#include <sys/mman.h>

#define HALF (64l << 20)

static long committed_kib(void)
{
	FILE *file = fopen("/proc/meminfo", "r");
	char line[128];
	long value = -1;

	while (fgets(line, sizeof(line), file))
		sscanf(line, "Committed_AS: %ld", &value);
	fclose(file);
	return value;
}

int main(void)
{
	long before = committed_kib(), leaked;
	char *area = mmap(NULL, 3 * HALF, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	if (area == MAP_FAILED ||
	    mremap(area, 2 * HALF, HALF, MREMAP_MAYMOVE | MREMAP_FIXED, area + 2 * HALF) == MAP_FAILED ||
	    munmap(area, 3 * HALF))
		err(2, "mmap, mremap or munmap");
	leaked = committed_kib() - before;
	if (leaked < HALF / 1024 / 2)
		return 0;
	printf("FAIL: Committed_AS is %ld kB too high\n", leaked);
	return 1;
}
