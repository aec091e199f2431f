/* Pages with known contents, and ways to look at them. */
#include <stdarg.h>
#include "interfaces.h"

void need_linux(int major, int minor, const char *what)
{
	if (!is_at_least(major, minor))
		skip("%s came with Linux %d.%d", what, major, minor);
}

/* Small ones, whatever the kernel's default */
char *new_pages(long count)
{
	char *start = map_guarded(count * page_size, MAP_PRIVATE, -1);

	madvise(start, count * page_size, MADV_NOHUGEPAGE);
	return start;
}

void fill(char *start, long pages)
{
	for (long i = 0; i < pages; i++)
		word_at(start + i * page_size) = i + 1;
}

void verify(const char *start, long pages, const char *when)
{
	for (long i = 0; i < pages; i++)
		check(word_at(start + i * page_size) == (uint64_t)i + 1, "%s, page %ld holds %#lx, expected %#lx",
		      when, i, word_at(start + i * page_size), i + 1);
}

uint64_t entry_of(const char *address)
{
	uint64_t entry;

	read_pagemap(address, page_size, 1, &entry);
	return entry;
}

long count_entries(const char *start, long pages, uint64_t bit)
{
	uint64_t entries[pages];
	long count = 0;

	read_pagemap(start, page_size, pages, entries);
	while (pages--)
		count += !!(entries[pages] & bit);
	return count;
}

void put(const char *path, const char *format, ...)
{
	char text[128];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(text, sizeof(text), format, arguments);
	va_end(arguments);
	check(write_text(path, text), "cannot write %s to %s: %s", text, path, strerror(errno));
}

/* Of the VMA that starts here */
long smaps_kib(const char *address, const char *field)
{
	static char text[1 << 16];
	char start[24], *vma;

	snprintf(start, sizeof(start), "\n%lx-", (uintptr_t)address);
	read_text("/proc/self/smaps", text, sizeof(text));
	check(vma = strstr(text, start), "smaps has no VMA at %p", address);
	return find_field(vma, field);
}

/* A case that failed may have left its own mounted, and this one hides that. */
void mount_tmpfs(const char *options)
{
	mkdir(MOUNT_POINT, 0755);
	check(!mount("tmpfs", MOUNT_POINT, "tmpfs", 0, options), "cannot mount tmpfs with %s: %s", options,
	      strerror(errno));
	must(chdir(MOUNT_POINT));
}

void unmount(void)
{
	must(chdir("/"));
	must(umount(MOUNT_POINT));
}

int new_file(const char *name, size_t bytes)
{
	int fd;

	must(fd = open(name, O_CREAT | O_EXCL | O_RDWR, 0600));
	must(ftruncate(fd, bytes));
	return fd;
}
