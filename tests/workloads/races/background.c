/*
 * A second thread whose operations race with the sequence's. None of them may
 * change what the region holds, so the model need not know when they happen.
 */
#include <sched.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include "operations.h"

#define NAP_MICROSECONDS 500

enum chore { RECLAIM, MIGRATE, COLLAPSE, SPLIT, MERGE, PIN, POPULATE, LOOK, SWAPOFF, FORK, USE_FILE, CHORES };

pthread_mutex_t fork_lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_mutex_t fault_lock = PTHREAD_MUTEX_INITIALIZER;
static atomic_uint chores;
static atomic_bool is_over;
static pthread_t thread;

static void look(struct range range, int how)
{
	static const char *const files[] = { "/proc/self/smaps", "/proc/self/numa_maps", "/proc/self/smaps_rollup" };
	static unsigned char text[1 << 15];
	uint64_t categories[MAX_PAGES];

	if (how < 3)
		trace("number_in(\"%s\", \"\");", files[how]);
	if (how < 3)
		read_text(files[how], (char *)text, sizeof(text));
	else if (how == 3 && has(HAS_SCAN))
		ioctl(PAGEMAP_FD, PAGEMAP_SCAN, &(struct pm_scan_arg){
			.size = sizeof(struct pm_scan_arg), .start = (uintptr_t)address_of(range.first),
			.end = (uintptr_t)address_of(end_of(range)), .vec = (uintptr_t)text, .vec_len = 64,
			.return_mask = PAGE_IS_PRESENT | PAGE_IS_FILE | PAGE_IS_HUGE });
	else if (how == 4)
		read_entries(categories);
	else
		PLAIN(mincore, address_of(range.first), MIN(bytes_of(range), sizeof(text) * page_size), text);
}

static void pin_briefly(struct range range)
{
	static char copy[2 << 12];
	struct iovec ours = { copy, sizeof(copy) }, theirs = { address_of(range.first), sizeof(copy) };

	trace("through_gup(%p, READ);", address_of(range.first));
	process_vm_readv(getpid(), &ours, 1, &theirs, 1, 0);
}

static void page_out(struct range range)
{
	announce_pageout(1);
	PLAIN(madvise, address_of(range.first), bytes_of(range), MADV_PAGEOUT);
	announce_pageout(-1);
}

/* The child shares our descriptors, or it would keep a userfaultfd open. */
static void fork_briefly(void)
{
	pid_t child = -1;

	trace("fork_briefly();");
	pthread_mutex_lock(&fork_lock);
	/* The handler must not hear of this fork. */
	if (region.uffd_mode != WITH_EVENTS && !(child = syscall(SYS_clone, CLONE_FILES | SIGCHLD, 0, 0, 0, 0)))
		_exit(0);
	pthread_mutex_unlock(&fork_lock);
	if (child > 0)
		must(waitpid(child, NULL, 0));
}

static void use_file(struct range range, int how)
{
	char *alias = ALIAS + region.offsets[range.first];
	uint64_t word;

	if (how == 0)
		PLAIN(madvise, alias, region.unit, MADV_POPULATE_READ);
	else if (how == 1)
		PLAIN(madvise, ALIAS, bytes_of(WHOLE_REGION), MADV_DONTNEED);
	else
		PLAIN(pread64, FILE_FD, &word, sizeof(word), region.offsets[range.first]);
}

/* The region may be changing, so any of these may fail. */
static void do_chore(enum chore chore, uint64_t *random)
{
	long first = random_below(random, region.hot);
	struct range hot = { region.first_hot + first, 1 + random_below(random, region.hot - first) };
	struct range range = random_below(random, 3) ? hot : WHOLE_REGION;

	if (chore == RECLAIM)
		page_out(range);
	else if (chore == MIGRATE && has(HAS_NODES))
		move_range(range, random_below(random, 2));
	else if (chore == COLLAPSE && has(THP))
		PLAIN(madvise, region.base, bytes_of(WHOLE_REGION), MADV_COLLAPSE);
	else if (chore == SPLIT && has(LARGE))
		request_split(range);
	else if (chore == MERGE && has(HAS_KSM))
		scan_for_merges();
	else if (chore == PIN)
		pin_briefly(hot);
	else if (chore == POPULATE)
		PLAIN(madvise, address_of(hot.first), region.unit, MADV_POPULATE_READ);
	else if (chore == SWAPOFF && has(HAS_SWAP))
		restart_swap();
	else if (chore == FORK)
		fork_briefly();
	else if (chore == USE_FILE && has(HAS_FILE))
		use_file(hot, random_below(random, 3));
	else
		look(range, random_below(random, 6));
}

/* Between a call with true and one with false, this thread is in no chore that faults. */
void hold_background_faults(bool hold)
{
	(hold ? pthread_mutex_lock : pthread_mutex_unlock)(&fault_lock);
}

static void *work(void *unused)
{
	uint64_t random = trial_seed;

	traced_function = "background";
	run_anywhere();
	/* No more chores than steps, or this thread would take most of the host's time. */
	for (unsigned long done = 0; !is_over;) {
		enum chore chore = random_below(&random, CHORES);

		if (done > step_clock) {
			usleep(random_below(&random, NAP_MICROSECONDS));
		} else if (chores & 1 << chore) {
			bool faults = chore == PIN || chore == POPULATE || chore == USE_FILE;

			done = step_clock + 2;
			if (faults)
				hold_background_faults(true);
			do_chore(chore, &random);
			if (faults)
				hold_background_faults(false);
			shared->background_steps++;
		}
	}
	return unused;
}

static void add_chore(struct range range, int chore)
{
	(void)range;
#ifdef __powerpc64__
	/* A fork, and the child's exit, would meet the sequence's own migrations. */
	if (has_all(HUGETLB | PRIVATE) && (chore == MIGRATE || chore == FORK) &&
	    steps_round(PPC_HUGETLB_MISSES_MIGRATING_PAGE))
		chore = PIN;
#endif
	/* Any other could hold a page that a fault needs from the pool. */
	if (has(FULL_POOL))
		chore = LOOK;
	if (atomic_fetch_or(&chores, 1 << chore))
		return;
	trace("start_background();");
	check(!pthread_create(&thread, NULL, work, NULL), "cannot start the background thread");
}

/* To split a folio takes migration entries too. */
bool background_migrates(void)
{
	return chores & (1 << MIGRATE | (has(LARGE) ? 1 << SPLIT | 1 << RECLAIM | 1 << MERGE : 0));
}

/* A file's large folio is unmapped to be split or collapsed. */
bool background_unmaps(void)
{
	return chores & (1 << RECLAIM | (has(LARGE) ? 1 << SPLIT | 1 << COLLAPSE : 0));
}

/* On a busy host the steps could otherwise all pass while this thread does not run. */
void await_background(void)
{
	static long seen = -1, steps;

	if (!chores || ++steps % 16)
		return;
	while (shared->background_steps == seen)
		usleep(NAP_MICROSECONDS);
	seen = shared->background_steps;
}

void stop_background(void)
{
	is_over = true;
	if (chores)
		pthread_join(thread, NULL);
}

const struct operation background_operations[] = {
	{ "background", add_chore,
	  { "reclaim", "migrate", "collapse", "split", "merge", "pin", "populate", "look", "swapoff", "fork", "file" },
	  .needs = BACKGROUND, .takes_no_range = true, .is_gentle = true },
	{ 0 },
};
