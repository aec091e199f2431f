// SPDX-License-Identifier: GPL-2.0
/* Needs CONFIG_PROVE_LOCKING and two huge pages. See hugetlb-split-lacks-lock.txt. */
#include <err.h>
#include <stdio.h>
#include <sys/mman.h>

static size_t huge_page_size(void)
{
	FILE *file = fopen("/proc/meminfo", "r");
	char line[128];
	size_t kib = 0;

	while (fgets(line, sizeof(line), file))
		sscanf(line, "Hugepagesize: %zu", &kib);
	fclose(file);
	return kib << 10;
}

int main(void)
{
	size_t size = huge_page_size();
	char *pages = mmap(NULL, 2 * size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS | MAP_HUGETLB, -1, 0);

	/* The kernel warns here. */
	if (pages == MAP_FAILED || mprotect(pages, size, PROT_READ))
		err(2, "mmap or mprotect");
	return 0;
}
