// SPDX-License-Identifier: GPL-2.0
/* Needs one huge page, and uffd-wp for hugetlb. See hugetlb-fork-keeps-uffd-wp.txt. */
#include <err.h>
#include <fcntl.h>
#include <linux/userfaultfd.h>
#include <stdint.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#define PAGEMAP_UFFD_WP (1ull << 57)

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
	char *page = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_HUGETLB, -1, 0);
	struct uffdio_range range = { (uintptr_t)page, size };
	int uffd = syscall(SYS_userfaultfd, 0), status;
	uint64_t entry;

	if (page == MAP_FAILED)
		err(2, "mmap");
	*page = 1;
	if (ioctl(uffd, UFFDIO_API, &(struct uffdio_api){ UFFD_API, 0, 0 }) ||
	    ioctl(uffd, UFFDIO_REGISTER, &(struct uffdio_register){ range, UFFDIO_REGISTER_MODE_WP, 0 }) ||
	    ioctl(uffd, UFFDIO_WRITEPROTECT, &(struct uffdio_writeprotect){ range, UFFDIO_WRITEPROTECT_MODE_WP }))
		err(2, "userfaultfd");
	if (fork())
		return wait(&status) < 0 || status;
	if (pread(open("/proc/self/pagemap", O_RDONLY), &entry, sizeof(entry),
		  range.start / getpagesize() * sizeof(entry)) < 0)
		err(2, "pagemap");
	if (entry & PAGEMAP_UFFD_WP)
		puts("FAIL: the child has no userfaultfd, and its page is uffd-wp");
	return !!(entry & PAGEMAP_UFFD_WP);
}
