/* The pool of hugetlb pages of the region's size. */
#include "operations.h"

#define LASTING_PAGES 2 /* of a pool that has surplus pages */

const char *pool_file(const char *name)
{
	static char path[96];

	snprintf(path, sizeof(path), "/sys/kernel/mm/hugepages/hugepages-%zukB/%s_hugepages",
		 region.unit >> 10, name);
	return path;
}

/* The files stay open, because each step reads them. */
static long read_count(int *fd, const char *name)
{
	char text[32] = "";

	if (!*fd)
		must(*fd = open(pool_file(name), O_RDONLY));
	must(pread(*fd, text, sizeof(text) - 1, 0));
	return strtoul(text, NULL, 10); /* a count that has wrapped round is negative */
}

struct huge_pool read_pool(void)
{
	static int fds[4];

	return (struct huge_pool){ read_count(&fds[0], "nr"), read_count(&fds[1], "free"),
				   read_count(&fds[2], "resv"), read_count(&fds[3], "surplus") };
}

void resize_pool(long pages)
{
	put_text(pool_file("nr"), "%ld", pages);
}

void fill_pool(void)
{
	/* The file, a private copy, two children and a migration may each want every page. */
	long pages = region.count * (has(FULL_POOL) ? 1 : has_all(PRIVATE | HAS_FILE) ? 6 : 4) +
		     (has(POISONING) ? MAX_POISONED : 0);
	char feature[32];

	snprintf(feature, sizeof(feature), "hugetlb-%zukB", region.unit >> 10);
	if (access(pool_file("nr"), W_OK))
		lacks(feature, feature);
	if (pages * (long)(region.unit >> 10) > meminfo("MemTotal") * 3 / 4)
		skip("%ld huge pages need too much of this guest's memory", pages);
	if (has(SURPLUS)) {
		put_text(pool_file("nr_overcommit"), "%ld", pages);
		pages = LASTING_PAGES;
	}
	resize_pool(pages);
	check(read_pool().free >= pages, "got only %ld of %ld huge pages", read_pool().free, pages);
}

void empty_pool(void)
{
	if (has(SURPLUS))
		put_text(pool_file("nr_overcommit"), "0");
	resize_pool(0);
}

/* Pages in use become surplus ones, or cease to be. */
static void resize(struct range range, int choice)
{
	(void)range;
	resize_pool(choice * choice * LASTING_PAGES);
}

const struct operation pool_operations[] = {
	{ "resize-pool", resize, { "empty", "small", "large" }, .needs = SURPLUS, .takes_no_range = true,
	  .is_gentle = true, .weight = 4 },
	{ 0 },
};
