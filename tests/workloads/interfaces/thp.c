/* When a fault gets a transparent huge page, and splitting from debugfs. */
#include <sys/prctl.h>
#include "interfaces.h"

#define SPLIT "/sys/kernel/debug/split_huge_pages"
#define PMD_PAGES ((long)(pmd_size() / page_size))

static char *touched(int advice)
{
	char *start = map_guarded(pmd_size(), MAP_PRIVATE, -1);

	must(madvise(start, pmd_size(), advice));
	fill(start, 2);
	return start;
}

static bool is_huge(const char *start)
{
	return smaps_kib(start, "AnonHugePages") > 0;
}

static void expect_huge(const char *mode, bool plain, bool advised)
{
	check(is_huge(touched(MADV_NORMAL)) == plain, "with %s, a plain fault is %shuge", mode, plain ? "not " : "");
	check(is_huge(touched(MADV_HUGEPAGE)) == advised, "with %s, an advised fault is %shuge", mode,
	      advised ? "not " : "");
	check(!is_huge(touched(MADV_NOHUGEPAGE)), "with %s, MADV_NOHUGEPAGE is ignored", mode);
}

void check_thp_modes(void)
{
	char *start;

	put(THP "enabled", "never");
	expect_huge("never", false, false);
	put(THP "enabled", "always");
	expect_huge("always", true, true);
	must(prctl(PR_SET_THP_DISABLE, 1, 0, 0, 0));
	expect_huge("PR_SET_THP_DISABLE", false, false);
	must(prctl(PR_SET_THP_DISABLE, 0, 0, 0, 0));
	put(THP "enabled", "madvise");
	expect_huge("madvise", false, true);
	for (int zero_page = 0; zero_page <= 1; zero_page++) {
		put(THP "use_zero_page", "%d", zero_page);
		must(madvise(start = map_guarded(pmd_size(), MAP_PRIVATE, -1), pmd_size(), MADV_HUGEPAGE));
		equal(word_at(start), 0);
		equal(is_huge(start), !zero_page);
	}
}

void check_thp_split(void)
{
	char *start = touched(MADV_HUGEPAGE);
	int fd;

	run_on_cpu(0);
	/* To an order that has THP, and from there to small pages */
	if (is_at_least(6, 9)) {
		fill(start, PMD_PAGES);
		put(SPLIT, "%d,%p,%p,2", getpid(), start, start + page_size);
		check(!is_huge(start), "a page is still huge after a split to order 2");
		verify(start, PMD_PAGES, "after a split to order 2");
	}
	check(is_huge(start = touched(MADV_HUGEPAGE)), "there is no huge page to split");
	must(madvise(start, pmd_size(), MADV_COLD)); /* which takes it out of this CPU's batch */
	put(SPLIT, "1");
	check(!is_huge(start), "a page is still huge after all were split");
	verify(start, 2, "after a split");

	mount_tmpfs("huge=always");
	start = map_guarded(pmd_size(), MAP_SHARED, fd = new_file("file", pmd_size()));
	fill(start, PMD_PAGES);
	equal(smaps_kib(start, "ShmemPmdMapped"), pmd_size() >> 10);
	must(madvise(start, pmd_size(), MADV_COLD));
	put(SPLIT, MOUNT_POINT "/file,0x0,%#lx", PMD_PAGES);
	verify(start, PMD_PAGES, "after a file's page was split");
	equal(smaps_kib(start, "ShmemPmdMapped"), 0);
	must(munmap(start, pmd_size()));
	close(fd);
	unmount();
}
