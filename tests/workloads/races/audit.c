/* After each step: compare pagemap and the hugetlb pool with the model, and learn the rest. */
#include "operations.h"

#define KEPT_BY_RECLAIM (FLAG(DIRTY) | FLAG(SWAPCACHE))

static char mismatch[160];
static long mismatched_page;

static void compare(long page, const char *bit, enum certainty expected, bool found)
{
	if (expected == MAYBE || found == (expected == YES) || *mismatch)
		return;
	mismatched_page = page;
	snprintf(mismatch, sizeof(mismatch), "pagemap says page %ld is %s%s%s", number_of(page),
		 found ? "" : "not ", bit, region.is_child ? " in the child" : "");
}

static void compare_tracking(long i, uint64_t entry)
{
	const struct page *page = &region.pages[i];
	enum certainty protected = page->write_protected, dirty = page->soft_dirty;

	if (has(RACERS)) {
		if (protected != NO && region.uffd_mode != BY_SIGBUS)
			protected = has_racer_written(i, WRITE_PROTECTION) ? NO : MAYBE;
		dirty = has(PRIVATE) && !has(DROPPABLE) && has_racer_written(i, SOFT_DIRTINESS) ? YES : MAYBE;
	}
	/* A poison marker refuses every access, so its bit means nothing. */
	if (has(HAS_UFFD_WP) && page->poisoned == NO && !content_of(i)->is_damaged)
		compare(i, "uffd-wp", protected, entry & PAGEMAP_UFFD_WP);
	if (has(HAS_SOFT_DIRTY) && !content_of(i)->is_damaged)
		compare(i, "soft-dirty", dirty, entry & PAGEMAP_SOFT_DIRTY);
}

static void compare_presence(long i, uint64_t entry)
{
	const struct page *page = &region.pages[i];
	/* Compaction may be migrating the page. */
	bool is_migrating = page->present == YES && entry & PAGEMAP_SWAPPED && !is_on_swap(entry);
	int node = page->node < 0 ? -1 : node_of(address_of(i));

	/* A fault on a poisoned page unmaps its whole folio, in every process. */
	if (!content_of(i)->is_damaged || page->present == NO)
		compare(i, "present", page->present, entry & PAGEMAP_PRESENT || is_migrating);
	if (page->has_copy && has_data(i) && !page->copy.is_damaged)
		compare(i, "present or swapped", YES, entry & (PAGEMAP_PRESENT | PAGEMAP_SWAPPED));
	if (entry & PAGEMAP_PRESENT && has(HAS_FILE))
		compare(i, "the file's", page->has_copy ? NO : YES, entry & PAGEMAP_FILE);
	check(node < 0 || node == page->node, "page %ld is on node %d, expected node %d",
	      number_of(i), node, page->node);
}

static void compare_page(long i, uint64_t entry)
{
	const struct page *page = &region.pages[i];
	uint64_t pinned = content_of(i)->pinned_frame;

	if (page->flags & UNMAPPED) {
		compare(i, "mapped", NO, entry);
		return;
	}
	if (pinned && frame_of(entry) && !region.is_child && !(has(PRIVATE) && entry & PAGEMAP_FILE))
		compare(i, "the page that was pinned", YES, frame_of(entry) == pinned);
	compare_tracking(i, entry);
	if (!has(BACKGROUND))
		compare_presence(i, entry);
}

static void learn_copy(long i, uint64_t entry)
{
	bool is_anonymous = entry & PAGEMAP_PRESENT ? !(entry & PAGEMAP_FILE) : is_on_swap(entry);

	if (region.pages[i].may_be_copied && has(HAS_FILE) && is_anonymous)
		note_copy(i);
	region.pages[i].may_be_copied = false;
}

static void learn(long i, uint64_t entry)
{
	struct page *page = &region.pages[i];

	page->present = entry & PAGEMAP_PRESENT ? YES :
			entry & PAGEMAP_SWAPPED && !is_on_swap(entry) && page->present != NO ? MAYBE : NO;
	page->write_protected = entry & PAGEMAP_UFFD_WP ? YES : NO;
	/* A set bit may be only the VMA's, and need not last. */
	if (!(entry & PAGEMAP_SOFT_DIRTY))
		page->soft_dirty = NO;
	if (page->clean_frame != frame_of(entry))
		page->clean_frame = 0;
}

static bool has_twin(long i)
{
	for_each_page(other, WHOLE_REGION)
		if (other != i && frame_of(region.pages[other].entry) == frame_of(region.pages[i].entry))
			return true;
	return false;
}

/* Reclaim drops a clean page that is not on swap, and no PTE of a merged page is dirty. */
static void audit_merging(long i)
{
	struct page *page = &region.pages[i];
	uint64_t frame = frame_of(page->entry), flags;
	bool may_have_merged = page->flags & MERGEABLE && !(page->entry & (PAGEMAP_FILE | PAGEMAP_EXCLUSIVE));

	if (page->merged_frame != frame)
		page->merged_frame = frame && may_have_merged && has_data(i) && has_twin(i) ? frame : 0;
	if (has(BACKGROUND) || region.is_damaged || region.is_child ||
	    (!page->merged_frame && (steps_round(KPAGEFLAGS_CALLS_ALL_KSM) || page->flags & MERGEABLE)))
		return;
	flags = frame_flags(page->entry);
	witness(page->merged_frame ? !(flags & FLAG(KSM)) || !(flags & KEPT_BY_RECLAIM) : flags & FLAG(KSM),
		"frame_flags(%p) == %#lx", address_of(i), flags);
	check(!page->merged_frame == !(flags & FLAG(KSM)), "kpageflags says page %ld is %smerged", number_of(i),
	      page->merged_frame ? "not " : "");
	check(!page->merged_frame || flags & KEPT_BY_RECLAIM, "page %ld is merged, but clean and not on swap",
	      number_of(i));
}

void audit_pages(void)
{
	uint64_t entries[MAX_PAGES];

	/* Beside other threads pagemap may show a change half done, but not for long. */
	for (int looks = 1;; looks++) {
		read_entries(entries);
		*mismatch = '\0';
		for_each_page(i, WHOLE_REGION) {
			learn_copy(i, entries[i]);
			compare_page(i, entries[i]);
		}
		if (!*mismatch)
			break;
		if (!has(BACKGROUND) || looks == 4) {
			witness(true, "page_state(%p) == %#lx", address_of(mismatched_page),
				entries[mismatched_page] >> 55);
			fail("%s", mismatch);
		}
		usleep(2000 * looks);
	}
	for_each_page(i, WHOLE_REGION) {
		struct page *page = &region.pages[i];
		bool has_stayed = page->is_as_written && frame_of(entries[i]) == frame_of(page->entry);

		page->is_as_written = (page->is_just_written || has_stayed) && !is_obstructed();
		page->is_just_written = false;
		page->entry = entries[i];
		if (!has(BACKGROUND) && !(page->flags & GAPS))
			learn(i, entries[i]);
	}
	for (long i = 0; has_all(HAS_KSM | PRIVATE) && i < region.count; i++)
		audit_merging(i);
}

static void compare_pool(const char *file, const char *name, long found, long least, long most)
{
	witness(found < least || found > most, "number_in(\"%s\", \"\") == %ld", pool_file(file), found);
	check(found >= least && found <= most, "HugePages_%s is %ld, expected %ld to %ld", name, found, least, most);
}

void audit_pool(void)
{
	struct huge_pool pool = read_pool();
	long free = region.pool.free, least = 0, most = 0;
	/* These keep the pages that the region has let go. */
	bool is_held = region.is_pinned || region.is_referenced || (region.held_child && has(PRIVATE));

	for_each_page(i, WHOLE_REGION) {
		const struct content *content = has(SHARED) ? &region.file->pages[i] : &region.pages[i].copy;

		free -= content->is_allocated;
		least += content->reserved == YES;
		most += content->reserved != NO;
	}
	/* What was reserved at the start may be the mount's, which the region then uses. */
	pool.reserved -= has(MOUNTED) ? MIN(region.pool.reserved, 0) : region.pool.reserved;
	if (region.is_pool_unknown)
		free = pool.free, least = 0, most = pool.free;
	if (has(SURPLUS) && steps_round(HUGETLB_FREES_RESERVED_PAGE))
		most = pool.free + region.count + 1;
	/* A page that is held gives its reservation back only once it is freed. */
	if (is_held)
		free = MIN(free, pool.free), least = steps_round(HUGETLB_HELD_PAGE_MISCOUNTS) ? -region.count : 0;
	compare_pool("free", "Free", pool.free, free, free);
	compare_pool("resv", "Rsvd", pool.reserved, least, most);
}
