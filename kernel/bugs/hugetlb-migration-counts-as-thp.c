// SPDX-License-Identifier: GPL-2.0
/* Needs two NUMA nodes with a free 2 MiB page each. See hugetlb-migration-counts-as-thp.txt. */
#include <err.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

static long anonymous_thps(void)
{
	FILE *file = fopen("/sys/kernel/mm/transparent_hugepage/hugepages-2048kB/stats/nr_anon", "r");
	long count;

	if (!file || fscanf(file, "%ld", &count) != 1)
		err(2, "nr_anon");
	fclose(file);
	return count;
}

int main(void)
{
	long before = anonymous_thps();
	char *page = mmap(NULL, 2 << 20, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_HUGETLB, -1, 0);

	if (page == MAP_FAILED)
		err(2, "mmap");
	*page = 1;
	for (int node = 0, status; node < 2; node++)
		syscall(SYS_move_pages, 0, 1L, &page, &node, &status, 0);
	munmap(page, 2 << 20);
	if (anonymous_thps() == before)
		return 0;
	printf("FAIL: nr_anon has grown by %ld\n", anonymous_thps() - before);
	return 1;
}
