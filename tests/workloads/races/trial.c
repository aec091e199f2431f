/* One sequence, from a clean start in a process of its own. */
#include <sys/prctl.h>
#include <sys/wait.h>
#include "model.h"

/* The first stretch of the range that suits the operation. Any sequence is then valid. */
static struct range narrowed(struct range range, unsigned int avoids)
{
	long end = range.first + range.count;

	while (range.first < end && region.pages[range.first].flags & avoids)
		range.first++;
	for (range.count = 0; range.first + range.count < end; range.count++)
		if (region.pages[range.first + range.count].flags & avoids)
			break;
	return range;
}

static void apply(const struct step *step)
{
	struct range range = narrowed(step->range, step->operation->avoids);

	if (!range.count)
		return;
	/* Almost anything may split a large page, and its dirty bit then makes each part soft-dirty. */
	if (has(THP | MTHP))
		doubt_clean();
	step_clock++;
	step->operation->apply(range, step->choice);
	step_clock++;
	totals->steps++;
	if (has(RACING))
		return;
	audit_pages();
	if (has(HUGETLB))
		audit_pool();
}

static _Noreturn void perform(const struct sequence *sequence, uint64_t seed, double seconds)
{
	double end = now() + seconds;

	if (has(RACING))
		start_racers(seed);
	reserve_region();
	map_region();
	if (has(RACING))
		release_racers();
	do
		for (int i = 0; i < sequence->length; i++)
			apply(&sequence->steps[i]);
	while (has(RACING) && now() < end);
	if (has(RACING))
		stop_racers();
	else
		audit_rss();
	reap_child();
	audit_pages();
	read_everything();
	_exit(0);
}

/* Whatever a trial did, its end must give the pool everything back. */
static bool pool_has_leaked(struct huge_pool before, char *text, size_t size)
{
	struct huge_pool after = huge_pool();

	/* A file's last reference may be dropped by a worker. */
	for (int tries = 0; memcmp(&before, &after, sizeof(after)) && tries < 100; tries++) {
		usleep(20 * 1000);
		after = huge_pool();
	}
	snprintf(text, size, "after the exit %ld huge pages are free and %ld reserved, not %ld and %ld",
		 after.free, after.reserved, before.free, before.reserved);
	return memcmp(&before, &after, sizeof(after));
}

const char *run_trial(const struct sequence *sequence, uint64_t seed, double seconds)
{
	struct huge_pool before = has(HUGETLB) ? huge_pool() : (struct huge_pool){ 0 };
	static char said[512];
	int output[2], status;
	ssize_t length;
	pid_t child;

	prctl(PR_SET_CHILD_SUBREAPER, 1);
	must(pipe(output));
	child = fork_child();
	if (!child) {
		must(dup2(output[1], STDOUT_FILENO));
		perform(sequence, seed, seconds);
	}
	close(output[1]);
	must(waitpid(child, &status, 0));
	while (wait(NULL) > 0) /* the children of a trial that failed */
		;
	must(length = read(output[0], said, sizeof(said) - 1));
	close(output[0]);
	said[length] = '\0';
	said[strcspn(said, "\n")] = '\0';
	if (!strncmp(said, "FAIL: ", 6))
		return said + 6;
	if (status) {
		snprintf(said, sizeof(said), "the trial ended with wait status %#x", status);
		return said;
	}
	return has(HUGETLB) && pool_has_leaked(before, said, sizeof(said)) ? said : NULL;
}
