// SPDX-License-Identifier: GPL-2.0
/* Needs shmem_enabled=advise, and THP of 2 MiB. See pagemap-huge-page-exclusive.txt. */
#include <err.h>
#include <fcntl.h>
#include <stdint.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#define PAGEMAP_EXCLUSIVE (1ull << 56)

int main(void)
{
	size_t size = 2 << 20, page = getpagesize();
	int file = syscall(SYS_memfd_create, "huge", 0), pagemap = open("/proc/self/pagemap", O_RDONLY);
	char *huge = mmap((void *)(1ul << 36), size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED, file, 0);
	char *small = mmap(NULL, page, PROT_READ | PROT_WRITE, MAP_SHARED, file, page);
	uint64_t entry;

	if (ftruncate(file, size) || madvise(huge, size, MADV_HUGEPAGE))
		err(2, "ftruncate or madvise");
	*huge = 1;
	*small = 1;
	if (pread(pagemap, &entry, sizeof(entry), ((uintptr_t)huge / page + 1) * sizeof(entry)) < 0)
		err(2, "pagemap");
	if (entry & PAGEMAP_EXCLUSIVE)
		puts("FAIL: pagemap says that a page is exclusive, but it is mapped twice");
	return !!(entry & PAGEMAP_EXCLUSIVE);
}
