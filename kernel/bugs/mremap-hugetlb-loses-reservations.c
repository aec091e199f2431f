// SPDX-License-Identifier: GPL-2.0
/* Needs four free 2 MiB pages. See mremap-hugetlb-loses-reservations.txt. */
#include <err.h>
#include <stdio.h>
#include <sys/mman.h>

#define HUGE (2ul << 20)

static long reserved(void)
{
	FILE *file = fopen("/sys/kernel/mm/hugepages/hugepages-2048kB/resv_hugepages", "r");
	long count;

	if (!file || fscanf(file, "%ld", &count) != 1)
		err(2, "resv_hugepages");
	fclose(file);
	return count;
}

int main(void)
{
	long before = reserved();
	char *area = mmap((void *)(1ul << 36), 4 * HUGE, PROT_READ | PROT_WRITE,
			  MAP_PRIVATE | MAP_ANONYMOUS | MAP_HUGETLB | MAP_FIXED, -1, 0);

	if (area == MAP_FAILED ||
	    mremap(area + HUGE, HUGE, HUGE, MREMAP_MAYMOVE | MREMAP_FIXED, area + 8 * HUGE) == MAP_FAILED)
		err(2, "setting up");
	munmap(area, 9 * HUGE);
	if (reserved() == before)
		return 0;
	printf("FAIL: %ld huge pages stay reserved\n", reserved() - before);
	return 1;
}
