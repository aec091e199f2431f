/* Rounds of one change against a stream of faults, until the race has been hit often enough. */
#include "speculation.h"

#define ENOUGH_ABORTS 10
#define PATIENCE_SECONDS 30
#define ACCESSES_AFTER 3 /* the change */

char *area;
long pages, reached;
struct access *accesses;

static const struct duel *duel;
static pthread_barrier_t gate;
static long round_number;
static atomic_long *progress;
static _Atomic enum phase phase;
static double faults_start_at;

char *map_at(char *start, size_t bytes, int protection, int flags, int fd)
{
	flags |= MAP_FIXED | MAP_PRIVATE | MAP_NORESERVE | (fd < 0 ? MAP_ANONYMOUS : 0);
	check(mmap(start, bytes, protection, flags, fd, 0) == start, "mmap: %s", strerror(errno));
	return start;
}

uint64_t stamp(long page)
{
	return round_number << 16 | (page + 1);
}

/* A write alone is a first touch; after a read, it is a copy of the zero page. */
static void access_page(long page, uint64_t *random)
{
	long choice = duel->accesses == ANY_ACCESS ? random_below(random, 4) : 0;
	struct access *access = &accesses[page];
	uint64_t value;

	*access = (struct access){ .began = phase };
	if (choice < 2)
		access->signal = try_read(page_at(area, page), &value);
	if (!access->signal && choice != 1 && duel->accesses != ONLY_READS) {
		access->signal = try_write(page_at(area, page), stamp(page));
		access->wrote = !access->signal;
	}
	access->ended = phase;
	check(!access->signal || (access->signal == duel->signal && access->ended != BEFORE),
	      "%s on page %ld", signal_name(access->signal), page);
}

static void keep_faulting(long unused)
{
	uint64_t random = run_seed();

	(void)unused;
	run_on_cpu(0);
	while (pthread_barrier_wait(&gate), !stopping) {
		while (now() < faults_start_at)
			;
		for (long late = 0; *progress < pages && late < ACCESSES_AFTER; ++*progress) {
			access_page(*progress, &random);
			late += accesses[*progress].began == AFTER;
		}
		pthread_barrier_wait(&gate);
	}
}

static void play_round(uint64_t *random)
{
	static double change_seconds;
	/* A change may lock the VMA at once or only near its end, so either side gets a lead. */
	long faults_lead = random_below(random, 2) ? 1 + random_below(random, 3) : 0;
	double started;

	round_number++;
	map_at(area, PUD_BYTES, PROT_NONE, 0, -1);
	map_at(area, pmd_size(), PROT_RW, 0, -1);
	/* Speculation makes neither an anon_vma nor a page table. */
	word_at(area + pmd_size() - page_size) = 1;
	if (duel->prepare)
		duel->prepare();
	*progress = 0;
	phase = BEFORE;
	faults_start_at = faults_lead ? 0 : now() + change_seconds * random_below(random, 100) / 100;

	pthread_barrier_wait(&gate);
	while (*progress < faults_lead)
		;
	started = now();
	phase = DURING;
	duel->change();
	phase = AFTER;
	change_seconds = now() - started;
	pthread_barrier_wait(&gate);

	reached = *progress;
	duel->verify();
}

static long aborts(void)
{
	if (duel->abort)
		return vmstat(duel->abort);
	return vmstat("spf_abort_vma_changed") + vmstat("spf_abort_pmd_changed") +
	       vmstat("spf_abort_pte_changed");
}

void fight(const struct duel *chosen, double seconds)
{
	uint64_t random = ~run_seed();
	double started = now();
	long earlier, forced = 0;

	duel = chosen;
	pages = MIN(MAX_PAGES, (long)(pmd_size() / page_size) - 1);
	/*
	 * fork() locks and write-protects VMAs from the lowest up, and mmap() goes down. All that
	 * the faulting thread writes, its stack too, is mapped first and so lies above the area.
	 * Otherwise that thread would be asleep in another fault by the time fork() reaches it.
	 */
	accesses = (void *)map_guarded(ACCESSES_BYTES, MAP_PRIVATE, -1);
	progress = (void *)map_guarded(sizeof(*progress), MAP_PRIVATE, -1);
	pthread_barrier_init(&gate, NULL, 2);
	start_threads(1, keep_faulting);
	area = reserve(2 * PUD_BYTES, PUD_BYTES);
	run_on_cpu(1);
	earlier = aborts();
	while (now() - started < seconds + (forced < ENOUGH_ABORTS ? PATIENCE_SECONDS : 0)) {
		for (int i = 0; i < 8; i++)
			play_round(&random);
		forced = aborts() - earlier;
	}
	metric("rounds", round_number);
	metric("forced_aborts", forced);
}
