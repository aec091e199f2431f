// SPDX-License-Identifier: GPL-2.0
/* Needs KSM running, with use_zero_pages. See uffd-move-leaks-ksm-zero-pages.txt. */
#include <err.h>
#include <linux/userfaultfd.h>
#include <stdint.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#define MOVE_IOCTL _IOWR(UFFDIO, 5, uint64_t[5]) /* UFFDIO_MOVE */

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
	char *pages = mmap(NULL, 2 * size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	struct uffdio_register target = { { (uintptr_t)pages + size, size }, UFFDIO_REGISTER_MODE_MISSING, 0 };
	int uffd = syscall(SYS_userfaultfd, 0);
	long before = zero_pages();

	if (madvise(pages, size, MADV_POPULATE_WRITE) || madvise(pages, size, MADV_MERGEABLE))
		err(2, "madvise");
	while (zero_pages() == before)
		usleep(10 * 1000);
	if (ioctl(uffd, UFFDIO_API, &(struct uffdio_api){ UFFD_API, 0, 0 }) || ioctl(uffd, UFFDIO_REGISTER, &target) ||
	    ioctl(uffd, MOVE_IOCTL, (uint64_t[5]){ target.range.start, (uintptr_t)pages, size }))
		err(2, "userfaultfd");
	munmap(pages, 2 * size);
	if (zero_pages() == before)
		return 0;
	printf("FAIL: ksm_zero_pages is %ld too high\n", zero_pages() - before);
	return 1;
}
