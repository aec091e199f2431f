/* Making mappings, and asking the kernel about them. */
#include <fcntl.h>
#include <sys/resource.h>
#include "workload.h"

size_t page_size;

__attribute__((constructor)) static void find_page_size(void)
{
	page_size = sysconf(_SC_PAGESIZE);
}

/* What one page table covers */
size_t pmd_size(void)
{
	static size_t size;
	char text[32];

	if (size)
		return size;
	if (read_text("/sys/kernel/mm/transparent_hugepage/hpage_pmd_size", text, sizeof(text)))
		size = strtoul(text, NULL, 10);
	else
		size = page_size / sizeof(uint64_t) * page_size;
	return size;
}

#ifdef __powerpc64__
#define HAS_TWO_MMUS true
#else
#define HAS_TWO_MMUS false
#endif

/* "Radix" or "Hash" */
bool read_mmu(char name[static 16])
{
	FILE *cpuinfo = HAS_TWO_MMUS ? fopen("/proc/cpuinfo", "re") : NULL;
	bool found = false;
	char line[256];

	while (cpuinfo && !found && fgets(line, sizeof(line), cpuinfo))
		found = sscanf(line, "MMU : %15s", name) == 1;
	if (cpuinfo)
		fclose(cpuinfo);
	return found;
}

/* POWER's hash MMU has one page size for each slice of the address space, of 256 MiB or 1 TiB. */
bool has_address_slices(void)
{
	char mmu[16];

	return read_mmu(mmu) && !strcmp(mmu, "Hash");
}

/* Inaccessible address space, with at least a page to spare at each end */
char *reserve(size_t bytes, size_t alignment)
{
	char *area = mmap(NULL, bytes + alignment + page_size, PROT_NONE,
			  MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);

	check(area != MAP_FAILED, "cannot reserve %zu bytes: %s", bytes, strerror(errno));
	return area + alignment - (uintptr_t)area % alignment;
}

/*
 * A writable mapping between guard pages. Without them neighbours merge into
 * one VMA, and threads that are meant to be apart share its lock.
 */
char *map_guarded(size_t bytes, int flags, int fd)
{
	size_t alignment = flags & MAP_HUGETLB ? huge_page_size() : pmd_size();
	bool needs_slice = flags & MAP_HUGETLB && has_address_slices();
	char *start = mmap(needs_slice ? NULL : reserve(bytes, alignment), bytes, PROT_RW,
			   flags | (needs_slice ? 0 : MAP_FIXED) | (fd < 0 ? MAP_ANONYMOUS : 0), fd, 0);

	check(start != MAP_FAILED, "cannot map %zu bytes: %s", bytes, strerror(errno));
	return start;
}

int memory_file(size_t bytes, unsigned int flags)
{
	int fd;

	must(fd = memfd_create("workload", flags));
	must(ftruncate(fd, bytes));
	return fd;
}

/* For cases that ask for a disk */
int disk_file(size_t bytes)
{
	char path[] = "/faultfarm/disk/XXXXXX";
	int fd;

	must(fd = mkstemp(path));
	must(unlink(path));
	must(ftruncate(fd, bytes));
	return fd;
}

long thread_faults(bool major)
{
	struct rusage usage;

	must(getrusage(RUSAGE_THREAD, &usage));
	return major ? usage.ru_majflt : usage.ru_minflt + usage.ru_majflt;
}

void read_pagemap(const char *start, size_t stride, long count, uint64_t *entries)
{
	long per_read = stride == page_size ? count : 1;
	ssize_t bytes = per_read * sizeof(*entries);
	int fd;

	must(fd = open("/proc/self/pagemap", O_RDONLY));
	for (long i = 0; i < count; i += per_read) {
		off_t offset = (uintptr_t)(start + i * stride) / page_size * sizeof(*entries);

		check(pread(fd, entries + i, bytes, offset) == bytes, "short read of pagemap");
	}
	close(fd);
}
