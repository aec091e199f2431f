// SPDX-License-Identifier: GPL-2.0
/* Needs KSM running, with use_zero_pages. See ksm-fork-leaks-zero-pages.txt. */
#include <err.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/wait.h>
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
	char *page = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);
	long before = zero_pages();

	if (madvise(page, size, MADV_DONTFORK) || madvise(page, size, MADV_MERGEABLE))
		err(2, "madvise");
	while (zero_pages() == before)
		usleep(10 * 1000);
	if (!fork())
		_exit(0);
	wait(NULL);
	munmap(page, size);
	if (zero_pages() == before)
		return 0;
	printf("FAIL: ksm_zero_pages is %ld too high\n", zero_pages() - before);
	return 1;
}
