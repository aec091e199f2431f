/* Merging for a whole process, with the scanner's own pace. */
#include <sys/prctl.h>
#include "interfaces.h"

#ifndef PR_SET_MEMORY_MERGE
#define PR_SET_MEMORY_MERGE 67
#define PR_GET_MEMORY_MERGE 68
#endif

#define PAGES 12
#define SCANS 8 /* enough for smart scanning to skip pages */

static void scan(void)
{
	long goal = read_number(KSM "full_scans") + SCANS;

	put(KSM "run", "1");
	while (read_number(KSM "full_scans") < goal)
		usleep(1000);
	put(KSM "run", "0");
}

static long count_merged(const char *one, const char *other)
{
	long count = 0;

	for (long i = 0; i < PAGES; i++)
		count += (uint32_t)entry_of(one + i * page_size) == (uint32_t)entry_of(other + i * page_size);
	return count;
}

void check_ksm_process(void)
{
	char *before = new_pages(PAGES), *after;
	pid_t child;

	need_linux(6, 4, "PR_SET_MEMORY_MERGE");
	run_on_cpu(0);
	fill(before, PAGES);
	must(prctl(PR_SET_MEMORY_MERGE, 1, 0, 0, 0));
	fill(after = new_pages(PAGES), PAGES);
	scan();
	equal(count_merged(before, after), PAGES);
	check(read_number(KSM "pages_sharing") >= PAGES && read_number(KSM "pages_volatile") >= 0, "KSM miscounts its pages");
	if (!(child = fork_child())) {
		equal(prctl(PR_GET_MEMORY_MERGE, 0, 0, 0, 0), 1);
		word_at(before) = 0;
		verify(after, PAGES, "after a write to a merged page");
		_exit(0);
	}
	wait_for(child);
	must(prctl(PR_SET_MEMORY_MERGE, 0, 0, 0, 0));
	equal(count_merged(before, after), 0);
	verify(before, PAGES, "after unmerging");
	verify(after, PAGES, "after unmerging");
	put(KSM "run", "2"); /* so that KSM forgets this process at once */
}
