/* The hugetlb pools: for each node, from boot, and of gigantic pages. */
#include <sys/uio.h>
#include "interfaces.h"

#define GIGANTIC (1ul << 30)
#define GIGANTIC_POOL "/sys/kernel/mm/hugepages/hugepages-1048576kB/"
#define PAGES_FROM_BOOT 3 /* of the default size, as interfaces.yaml asks */

static const char *node_pool(int node, const char *name)
{
	static char path[128];

	snprintf(path, sizeof(path), "/sys/devices/system/node/node%d/hugepages/hugepages-%zukB/%s_hugepages",
		 kernel_node(node), huge_page_size() >> 10, name);
	return path;
}

void check_node_pools(void)
{
	size_t size = huge_page_size();
	char *start;

	run_on_node(0);
	put(node_pool(1, "nr"), "1");
	equal(read_number(node_pool(0, "nr")), 0);
	start = map_guarded(size, MAP_PRIVATE | MAP_HUGETLB, -1);
	fill(start, 2);
	equal(node_of(start), 1);
	put(node_pool(1, "nr"), "0");
	equal(read_number(node_pool(1, "surplus")), 1);
	/* The case allows two surplus pages. */
	fill(map_guarded(size, MAP_PRIVATE | MAP_HUGETLB, -1), 1);
	equal(huge_pool().surplus, 2);
	refused(mmap(NULL, size, PROT_RW, MAP_PRIVATE | MAP_ANONYMOUS | MAP_HUGETLB, -1, 0), ENOMEM);
	verify(start, 2, "in a surplus page");
	must(munmap(start, size));
	equal(read_number(node_pool(1, "nr")), 0);
}

/* With no page for a copy, the process that reserved the page keeps it, and its child loses it. */
void check_owner_keeps_page(void)
{
	char *start, byte;
	uint64_t value;
	pid_t child;
	int ends[2];

	resize_huge_pool(1);
	fill(start = map_guarded(huge_page_size(), MAP_PRIVATE | MAP_HUGETLB, -1), 2);
	must(pipe(ends));
	if (!(child = fork_child())) {
		must(read(ends[0], &byte, 1));
		equal(try_read(start, &value), SIGBUS);
		_exit(0);
	}
	equal(try_write(start, 1), 0);
	must(write(ends[1], "", 1));
	wait_for(child);
	verify(start, 2, "in the parent");
	must(munmap(start, huge_page_size()));
	check_huge_pool(1, 0, "after munmap");
}

static void expect_setting(const char *path, const char *expected)
{
	char text[128] = "";

	read_setting(path, text, sizeof(text));
	check(!strcmp(text, expected), "%s is \"%s\", but the boot argument says %s", path, text, expected);
}

/* The case's own come to this many, so any more are the user's. */
static void skip_if_overridden(const char *argument, int own)
{
	char text[4096];

	read_text("/proc/cmdline", text, sizeof(text));
	for (const char *at = text; (at = strstr(at, argument)); at++)
		if (own-- == 0)
			skip("the run has its own boot argument %s", argument);
}

static void need_own_pools(void)
{
	skip_if_overridden("hugepages=", 2);
	skip_if_overridden("hugepagesz=", 1);
}

void check_boot_options(void)
{
	need_own_pools();
	skip_if_overridden("transparent_hugepage=", 1);
	skip_if_overridden("thp_anon=", 2);
	check_huge_pool(PAGES_FROM_BOOT, 0, "after boot");
	expect_setting(THP "enabled", "never");
	if (is_at_least(6, 12)) {
		expect_setting(THP "hugepages-256kB/enabled", "always");
		expect_setting(THP "hugepages-512kB/enabled", "madvise");
		expect_setting(THP "hugepages-1024kB/enabled", "madvise");
	}
}

static void use_gigantic_page(void)
{
	int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_HUGETLB | 30 << 26 /* MAP_HUGE_1GB */;
	char *start = mmap(NULL, GIGANTIC, PROT_RW, flags, -1, 0), *moved = reserve(GIGANTIC, GIGANTIC);
	size_t last = GIGANTIC - 2 * page_size;
	uint64_t value = 0;
	pid_t child;
	int ends[2];

	check(start != MAP_FAILED, "cannot map a gigantic page: %s", strerror(errno));
	fill(start + last, 2);
	equal(word_at(start), 0);
	equal(entry_of(start + last) - entry_of(start), last / page_size);
	must(mprotect(start, GIGANTIC, PROT_READ));
	equal(try_write(start, 1), SIGSEGV);
	check(mremap(start, GIGANTIC, GIGANTIC, MREMAP_MAYMOVE | MREMAP_FIXED, moved) == moved, "mremap: %s",
	      strerror(errno));
	if (!(child = fork_child())) {
		verify(moved + last, 2, "in a child");
		_exit(0);
	}
	wait_for(child);
	/* By slow GUP, and by fast */
	must(process_vm_readv(getpid(), &(struct iovec){ &value, 8 }, 1, &(struct iovec){ moved + last, 8 }, 1, 0));
	equal(value, 1);
	must(pipe(ends));
	must(vmsplice(ends[1], &(struct iovec){ moved + last + page_size, 8 }, 1, 0));
	must(read(ends[0], &value, 8));
	equal(value, 2);
	equal(smaps_kib(moved, "Private_Hugetlb"), GIGANTIC >> 10);
	must(munmap(moved, GIGANTIC));
}

void check_gigantic(void)
{
	long small_pages = huge_pool().total;
	char *start;

	need_own_pools();
	if (access(GIGANTIC_POOL, F_OK))
		lacks("hugetlb-1048576kB", "huge pages of 1 GiB");
	if (meminfo("MemTotal") / node_count() < 3 * (long)(GIGANTIC >> 10))
		skip("a gigantic page needs more memory than this guest has");
	equal(read_number(GIGANTIC_POOL "free_hugepages"), 1);
	use_gigantic_page();
	equal(read_number(GIGANTIC_POOL "free_hugepages"), 1);
	/* Some machines cannot free such a page while they run. */
	if (access(GIGANTIC_POOL "demote", W_OK) || huge_page_size() == GIGANTIC)
		return;
	put(GIGANTIC_POOL "demote_size", "%zukB", huge_page_size() >> 10);
	put(GIGANTIC_POOL "demote", "1");
	equal(read_number(GIGANTIC_POOL "nr_hugepages"), 0);
	check_huge_pool(small_pages + GIGANTIC / huge_page_size(), 0, "after demotion");
	fill(start = map_guarded(huge_page_size(), MAP_PRIVATE | MAP_HUGETLB, -1), 2);
	verify(start, 2, "in a demoted page");
}
