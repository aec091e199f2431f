/* Kernel samepage merging. ksmd runs only while an operation waits for it. */
#include "operations.h"

#define KSM "/sys/kernel/mm/ksm/"
/* One scan takes each page's checksum, and the next merges those that have kept theirs. */
#define SCANS 2
#define MAX_TRIES 12
#define LONG_SLEEP_MS 100000

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

void stop_merging(void)
{
	put_text(KSM "run", "0");
}

/* ksmd sleeps for long after each scan, unless that time is changed. */
void scan_for_merges(void)
{
	long goal;

	pthread_mutex_lock(&lock);
	trace("scan_for_merges();");
	is_in_helper = true;
	goal = read_number(KSM "full_scans") + SCANS;
	put_text(KSM "run", "1");
	/* With no mergeable VMA left, ksmd drops the process and counts no more scans. */
	for (int tries = 0; tries < MAX_TRIES && read_number(KSM "full_scans") < goal; tries++) {
		put_text(KSM "sleep_millisecs", "%ld", LONG_SLEEP_MS + read_number(KSM "sleep_millisecs") % 2 + 1);
		usleep(100);
	}
	stop_merging();
	is_in_helper = false;
	pthread_mutex_unlock(&lock);
}

/* A merged page is another page, and ksmd splits large ones to merge their parts. */
static void note_merges(void)
{
	doubt_nodes();
	for_each_page(i, WHOLE_REGION)
		if (region.pages[i].flags & MERGEABLE)
			region.pages[i].clean_frame = 0;
}

static void merge(struct range range, int with_zero_page)
{
	/* The setting stays, and a child or the background thread may merge under it. */
	if (has(HAS_FILE) && steps_round(HOLE_DROPS_KSM_ZERO_PAGE))
		with_zero_page = false;
	MUST_ADVISE(range, MADV_MERGEABLE);
	set_flags(range, MERGEABLE, 0);
	put_text(KSM "use_zero_pages", "%d", with_zero_page);
	scan_for_merges();
	note_merges();
}

static void unmerge(struct range range, int unused)
{
	(void)unused;
	MUST_ADVISE(range, MADV_UNMERGEABLE);
	note_merges();
	set_flags(range, 0, MERGEABLE);
}

/* The VMAs stay mergeable. */
static void unmerge_everything(struct range range, int unused)
{
	(void)range, (void)unused;
	pthread_mutex_lock(&lock);
	put_text(KSM "run", "2");
	stop_merging();
	pthread_mutex_unlock(&lock);
	note_merges();
}

#define CAN_MERGE .needs = HAS_KSM | PRIVATE, .never = HUGETLB | DROPPABLE
const struct operation ksm_operations[] = {
	{ "merge", merge, { "pages", "zeros" }, CAN_MERGE, .avoids = GAPS | WIDE, .weight = 2 },
	{ "unmerge", unmerge, CAN_MERGE, .avoids = GAPS, .weight = 1 },
	{ "unmerge-all", unmerge_everything, CAN_MERGE, .takes_no_range = true, .weight = 1 },
	{ 0 },
};
