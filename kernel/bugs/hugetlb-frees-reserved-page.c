// SPDX-License-Identifier: GPL-2.0
/* Needs nr_hugepages=0 and nr_overcommit_hugepages=2. See hugetlb-frees-reserved-page.txt. */
#include <err.h>
#include <linux/userfaultfd.h>
#include <stdint.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

static long meminfo(const char *format)
{
	FILE *file = fopen("/proc/meminfo", "r");
	char line[128];
	long value = -1;

	while (fgets(line, sizeof(line), file))
		sscanf(line, format, &value);
	fclose(file);
	return value;
}

int main(void)
{
	size_t size = meminfo("Hugepagesize: %ld") << 10;
	int uffd = syscall(SYS_userfaultfd, 0), flags = MAP_PRIVATE | MAP_ANONYMOUS;
	char *target = mmap(NULL, 2 * size, PROT_READ | PROT_WRITE, flags | MAP_HUGETLB, -1, 0);
	/* Untouched, so that the first copy fails */
	char *source = mmap(NULL, size, PROT_READ, flags, -1, 0);
	struct uffdio_register range = { { (uintptr_t)target, 2 * size }, UFFDIO_REGISTER_MODE_MISSING, 0 };
	long free, reserved;

	if (ioctl(uffd, UFFDIO_API, &(struct uffdio_api){ UFFD_API, 0, 0 }) || ioctl(uffd, UFFDIO_REGISTER, &range) ||
	    ioctl(uffd, UFFDIO_COPY, &(struct uffdio_copy){ (uintptr_t)target, (uintptr_t)source, size, 0, 0 }))
		err(2, "userfaultfd");
	free = meminfo("HugePages_Free: %ld");
	reserved = meminfo("HugePages_Rsvd: %ld");
	if (reserved > free)
		printf("FAIL: %ld pages are reserved, and %ld are free\n", reserved, free);
	return reserved > free;
}
