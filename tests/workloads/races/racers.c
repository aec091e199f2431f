/*
 * Threads that fault on the region while it changes. Each owns one word of
 * every hot page. The changing thread announces, before and after each change,
 * what a racer may see; outside those windows nothing at all is forgiven.
 */
#include "model.h"

/* The low bits of page->access; the rest counts the announcements. */
enum {
	READ_MAY_FAIL = 1,
	WRITE_MAY_FAIL = 2,
	READ_MUST_FAIL = 4,
	WRITE_MUST_FAIL = 8,
	MAY_FAIL = READ_MAY_FAIL | WRITE_MAY_FAIL,
	MUST_FAIL = READ_MUST_FAIL | WRITE_MUST_FAIL,
	ANNOUNCEMENT = 16,
};

struct word {
	uint64_t value;
	unsigned long wipes; /* page->wipes when it was written: odd during a wipe */
	bool raced_a_wipe;
};

atomic_ulong step_clock;
static struct crew *crew;
static uint64_t first_seed;
static pthread_barrier_t released;

static unsigned long modelled_access(const struct page *page)
{
	unsigned long bits = 0;

	if (page->flags & MOVING)
		return MAY_FAIL;
	if (page->flags & UNREADABLE)
		bits |= READ_MAY_FAIL | READ_MUST_FAIL;
	if (page->flags & UNWRITABLE || page->write_protected == YES)
		bits |= WRITE_MAY_FAIL | WRITE_MUST_FAIL;
	return page->write_protected == MAYBE ? bits | WRITE_MAY_FAIL : bits;
}

static void announce(struct page *page, unsigned long bits)
{
	unsigned long old = page->access;

	if (old % ANNOUNCEMENT != bits)
		page->access = old - old % ANNOUNCEMENT + ANNOUNCEMENT + bits;
}

/* The model has the new state already. Until the end, either state may show. */
void begin_access_change(struct range range)
{
	for_each_page(i, range) {
		unsigned long old = region.pages[i].access, new = modelled_access(&region.pages[i]);

		announce(&region.pages[i], ((old | new) & MAY_FAIL) | (old & new & MUST_FAIL));
	}
}

void end_access_change(struct range range)
{
	for_each_page(i, range)
		announce(&region.pages[i], modelled_access(&region.pages[i]));
}

void begin_wipe(struct range range)
{
	for_each_page(i, range)
		region.pages[i].wipes++;
}

void end_wipe(struct range range)
{
	begin_wipe(range);
}

/* True if the access went through */
static bool checked_access(long racer, long i, uint64_t *value, bool write)
{
	unsigned long access = region.pages[i].access;
	char *address = address_of(i) + (racer + 1) * sizeof(uint64_t);
	int signal = write ? try_write(address, *value) : try_read(address, value);
	const char *verb = write ? "write" : "read";

	/* A plain access is not ordered against the atomics that bracket it. */
	atomic_thread_fence(memory_order_seq_cst);
	if (access != region.pages[i].access)
		return !signal;
	check(!signal || access & (write ? WRITE_MAY_FAIL : READ_MAY_FAIL),
	      "a racing %s of page %ld got a spurious %s", verb, i, signal_name(signal));
	check(signal || !(access & (write ? WRITE_MUST_FAIL : READ_MUST_FAIL)),
	      "a racing %s of page %ld went through after it was forbidden", verb, i);
	return !signal;
}

static void read_word(long racer, long i, struct word *word)
{
	unsigned long wipes = region.pages[i].wipes;
	bool is_wiped = wipes >= word->wipes + word->wipes % 2 + 2;
	uint64_t value;

	if (!checked_access(racer, i, &value, false) || wipes % 2 || wipes != region.pages[i].wipes)
		return;
	/* Of several writes during one wipe, stale TLB entries decide which one stays. */
	check(is_wiped ? !value : word->raced_a_wipe ? value <= word->value : value == word->value,
	      "a racing thread %s: page %ld holds %#lx, expected %#lx",
	      is_wiped ? "read stale data" : "lost a write", i, value, is_wiped ? 0 : word->value);
	*word = (struct word){ value, wipes, false };
}

static void write_word(long racer, long i, struct word *word, uint64_t value)
{
	unsigned long before = region.pages[i].wipes, after;

	if (!checked_access(racer, i, &value, true))
		return;
	after = region.pages[i].wipes;
	*word = (struct word){ value, after, before % 2 || before != after };
}

static void race(long racer)
{
	long hot = MIN(region.count, HOT_PAGES), faults, overlaps = 0;
	uint64_t random = first_seed + racer, count = 0;
	struct word words[HOT_PAGES] = { 0 };
	/* A busy racer runs on stale TLB entries. An idle one has none, and faults on those pages. */
	long nap_us = racer && random_below(&random, 4) ? 100 << random_below(&random, 4) : 0;

	/* Away from at least some of the memory, so that hint faults migrate it */
	if (has(HAS_NODES) && cpus_on_node(racer % 2))
		run_on_node(racer % 2);
	pthread_barrier_wait(&released);
	faults = thread_faults(false);
	while (!stopping) {
		long pick = random_below(&random, hot), page = region.first_hot + pick;
		long action = random_below(&random, 4);

		if (nap_us)
			usleep(random_below(&random, nap_us));
		overlaps += step_clock % 2;
		if (action)
			read_word(racer, page, &words[pick]);
		if (action != 1)
			write_word(racer, page, &words[pick], ++count << 16 | pick << 8 | racer);
	}
	for (long pick = 0; pick < hot; pick++)
		read_word(racer, region.first_hot + pick, &words[pick]);
	totals->faults += thread_faults(false) - faults;
	totals->overlaps += overlaps;
}

/* More racers than this only wait for each other's page-table locks. */
#define MAX_RACERS 8

void start_racers(uint64_t seed)
{
	uint64_t random = seed;
	long most = MIN(MAX(1, cpu_count() - 1), MAX_RACERS);
	long count = MIN(1 + random_below(&random, most + 1), most);

	first_seed = seed;
	pthread_barrier_init(&released, NULL, count + 1);
	crew = start_threads(count, race);
}

void release_racers(void)
{
	pthread_barrier_wait(&released);
}

void stop_racers(void)
{
	stopping = true;
	join_threads(crew);
}
