/* The pool of default-sized hugetlb pages. The runner restores its size after each case. */
#include "workload.h"

size_t huge_page_size(void)
{
	static long kib;

	if (!kib)
		kib = meminfo("Hugepagesize");
	if (kib <= 0)
		lacks("hugetlb", "hugetlb pages");
	return kib * 1024;
}

struct huge_pool huge_pool(void)
{
	struct huge_pool pool;
	char text[8192], *start;

	check(read_text("/proc/meminfo", text, sizeof(text)) &&
	      (start = strstr(text, "HugePages_Total:")) &&
	      sscanf(start, "%*s %ld %*s %ld %*s %ld %*s %ld",
		     &pool.total, &pool.free, &pool.reserved, &pool.surplus) == 4,
	      "no hugetlb pool in /proc/meminfo");
	return pool;
}

void resize_huge_pool(long pages)
{
	long needed_kib = pages * (huge_page_size() / 1024);
	char text[32];

	if (needed_kib > meminfo("MemTotal") / 2)
		skip("%ld huge pages need more than half of this guest's memory", pages);
	snprintf(text, sizeof(text), "%ld", pages);
	check(write_text("/proc/sys/vm/nr_hugepages", text), "cannot resize the hugetlb pool");
	check_huge_pool(pages, 0, "after resizing the pool");
}

void check_huge_pool(long free, long reserved, const char *when)
{
	struct huge_pool pool = huge_pool();

	check(pool.free == free && pool.reserved == reserved && !pool.surplus,
	      "%s: %ld huge pages free, %ld reserved, %ld surplus; expected %ld, %ld and 0",
	      when, pool.free, pool.reserved, pool.surplus, free, reserved);
}
