/* The states that a page can be in: how to bring each about, and how to recognise it. */
#include "trial.h"

enum {
	ABSENT, ZERO_PAGE, OWN, OF_FILE, IN_FILE_ONLY, DIRTY_IN_PTE, WRITTEN_BACK, MAPPED_TWICE, BEYOND_END,
	COPY_ON_WRITE, SWAPPED, SWAPPED_SHARED, SWAP_CACHED, SWAP_OUTDATED, LAZY, REDIRTIED,
	MERGED, MERGED_ALONE, PINNED, REFERENCED,
	MIRRORED, MLOCKED, READ_ONLY, NO_ACCESS, SOFT_CLEAN, WP_PRESENT, WP_SWAPPED, WP_MARKER, MISSING,
	MINOR, WITH_LISTENER, POISON_MARKER, GUARD, DAMAGED, IS_SEALED, PMD_MAPPED, PTE_MAPPED, HUGE_ZERO,
	MISALIGNED, OBSTRUCTED,
};

const struct state states[] = {
	[ABSENT] = { "absent", "dontneed" },
	[ZERO_PAGE] = { "zero-page", "dontneed; read", ANONYMOUS },
	[OWN] = { "private", "write", PRIVATE },
	[OF_FILE] = { "of-file", "alias-write; alias-drop; read" },
	[IN_FILE_ONLY] = { "only-in-file", "alias-write; alias-drop; dontneed" },
	[DIRTY_IN_PTE] = { "dirty-in-pte", "punch; modify", SHMEM, .is_fragile = true },
	[WRITTEN_BACK] = { "written-back", "write; msync", .is_fragile = true },
	[MAPPED_TWICE] = { "mapped-twice", "alias-write; read", .is_shared = true, .undo = "alias-drop" },
	[BEYOND_END] = { "beyond-end", "write; truncate" },
	[COPY_ON_WRITE] = { "copy-on-write", "write; fork-hold", PRIVATE, .is_shared = true, .undo = "reap",
			    .setting = "fork-hold", .percent = 7 },
	[SWAPPED] = { "swapped", "write; pageout", HAS_SWAP, DISK },
	[SWAPPED_SHARED] = { "swapped-shared", "write; pageout; fork-hold", HAS_SWAP | PRIVATE, .undo = "reap" },
	[SWAP_CACHED] = { "swap-cached", "write; pageout; willneed; read", HAS_SWAP | PRIVATE },
	[SWAP_OUTDATED] = { "newer-than-swap", "write; pageout; willneed; modify", HAS_SWAP | PRIVATE,
			    .is_fragile = true },
	[LAZY] = { "lazy", "write; free" },
	[REDIRTIED] = { "lazy-then-written", "write; free; write", .is_fragile = true },
	[MERGED] = { "merged", "write-same value; merge pages", .is_shared = true, .splits = true },
	[MERGED_ALONE] = { "merged-alone", "write-same value; merge pages; dontneed rest", .is_shared = true,
			   .is_fragile = true, .splits = true },
	[PINNED] = { "pinned", "write; pin write", .undo = "unpin" },
	[REFERENCED] = { "referenced", "write; vmsplice", .undo = "unpin", .setting = "vmsplice", .percent = 7 },
	[MIRRORED] = { "mirrored", "write; device-read", .is_rechecked = true },
	[MLOCKED] = { "locked", "write; mlock on", .flags = LOCKED, .undo = "mlock off" },
	[READ_ONLY] = { "read-only", "write; mprotect r", .flags = UNWRITABLE },
	[NO_ACCESS] = { "no-access", "write; mprotect none", .flags = UNWRITABLE | UNREADABLE },
	[SOFT_CLEAN] = { "soft-clean", "write; clear-soft-dirty", .setting = "clear-soft-dirty", .percent = 12 },
	[WP_PRESENT] = { "uffd-wp", "write; uffd-wp", .setting = "uffd-wp", .percent = 15 },
	[WP_SWAPPED] = { "uffd-wp-swapped", "write; uffd-wp; pageout", HAS_SWAP | PRIVATE },
	[WP_MARKER] = { "uffd-wp-marker", "dontneed; uffd-wp", HAS_WP_MARKERS },
	[MISSING] = { "uffd-missing", "dontneed; uffd-missing" },
	[MINOR] = { "uffd-minor", "alias-write; dontneed; uffd-minor" },
	[WITH_LISTENER] = { "uffd-events", "uffd-mode events; write; uffd-missing", .weight = 3,
			    .setting = "uffd-mode events; uffd-missing", .percent = 22, .comes_first = true },
	[POISON_MARKER] = { "uffd-poison", "dontneed; uffd-poison", .splits = true },
	[GUARD] = { "guard", "guard on", .flags = GUARDED, .splits = true },
	[DAMAGED] = { "hwpoison", "write; hwpoison", .is_fragile = true, .weight = 12 },
	[IS_SEALED] = { "sealed", "write; mseal", .flags = SEALED },
	[PMD_MAPPED] = { "pmd-mapped", "write", THP | HAS_SCAN, .weight = 3 },
	[PTE_MAPPED] = { "pte-mapped-large", "read; hint random; modify; hint normal", .is_fragile = true,
			 .weight = 8, .setting = "read; hint random; modify; hint normal", .percent = 35,
			 .comes_first = true, .splits = true },
	[HUGE_ZERO] = { "huge-zero-page", "read", THP | ANONYMOUS | HAS_SCAN, .weight = 2 },
	[MISALIGNED] = { "misaligned", "mremap off-by-9; write", .weight = 2, .setting = "mremap off-by-3",
			 .percent = 10, .comes_first = true },
	[OBSTRUCTED] = { "obstructed", "write", .weight = 3 },
};
const int state_count = ARRAY_SIZE(states);

#define IF(condition, state) ((uint64_t)!!(condition) << (state))

static uint64_t seen_in_pagemap(long i)
{
	const struct page *page = &region.pages[i];
	bool is_present = page->entry & PAGEMAP_PRESENT, is_file = is_present && page->entry & PAGEMAP_FILE;
	bool is_swapped = is_on_swap(page->entry), is_protected = page->entry & PAGEMAP_UFFD_WP;
	bool is_absent = !is_present && !is_swapped && !page->has_copy && !(page->flags & UNMAPPED);
	bool is_own = is_present && page->has_copy, is_exclusive = page->entry & PAGEMAP_EXCLUSIVE;

	return IF(is_absent, ABSENT) | IF(is_own && is_exclusive, OWN) |
	       IF(is_present && has(ANONYMOUS) && !page->has_copy && !is_exclusive, ZERO_PAGE) |
	       IF(is_file, OF_FILE) | IF(is_absent && has_data(i), IN_FILE_ONLY) |
	       IF(is_file && !is_exclusive, MAPPED_TWICE) | IF(is_past_end(i), BEYOND_END) |
	       IF(is_own && !is_exclusive && region.held_child, COPY_ON_WRITE) |
	       IF(is_swapped && region.held_child, SWAPPED_SHARED) | IF(is_swapped, SWAPPED) |
	       IF(page->merged_frame, is_exclusive ? MERGED_ALONE : MERGED) |
	       IF(is_own && page->is_lazy, LAZY) | IF(content_of(i)->pinned_frame, PINNED) |
	       IF(is_present && region.is_referenced, REFERENCED) |
	       IF(is_present && page->mirrored_frame == frame_of(page->entry), MIRRORED) |
	       IF(is_present && page->flags & LOCKED, MLOCKED) |
	       IF(is_present && page->flags & UNWRITABLE, page->flags & UNREADABLE ? NO_ACCESS : READ_ONLY) |
	       IF(is_present && !(page->entry & PAGEMAP_SOFT_DIRTY), SOFT_CLEAN) |
	       IF(is_protected, is_present ? WP_PRESENT : is_swapped ? WP_SWAPPED : WP_MARKER) |
	       IF(is_absent && page->flags & UFFD_MISSING, MISSING) |
	       IF(is_absent && page->flags & UFFD_MINOR && has_data(i), MINOR) |
	       IF(page->flags & REGISTERED && region.uffd_mode == WITH_EVENTS, WITH_LISTENER) |
	       IF(page->poisoned == YES, POISON_MARKER) | IF(page->flags & GUARDED, GUARD) |
	       IF(content_of(i)->is_damaged, DAMAGED) | IF(page->flags & SEALED, IS_SEALED);
}

static bool is_pmd_mapped(long i)
{
	struct pm_scan_arg request = { .category_mask = PAGE_IS_HUGE, .return_mask = PAGE_IS_HUGE };
	uint64_t categories[MAX_PAGES];

	return has_all(THP | HAS_SCAN) && !scan_pages(ONE_PAGE(i), request, categories) && categories[i];
}

/* These take system calls, so they are asked of only one page. */
static uint64_t seen_in_frame(long i)
{
	uint64_t entry = region.pages[i].entry, flags = frame_flags(entry);
	bool is_huge = flags & FLAG(THP) && is_pmd_mapped(i), is_clean = has_data(i) && !(flags & FLAG(DIRTY));

	return IF(flags & FLAG(SWAPCACHE), region.pages[i].is_as_written ? SWAP_OUTDATED : SWAP_CACHED) |
	       IF(is_clean, has(DISK) ? WRITTEN_BACK : DIRTY_IN_PTE) |
	       IF(region.pages[i].was_freed && has_data(i) && !(flags & FLAG(SWAPBACKED)), REDIRTIED) |
	       IF(is_huge, flags & FLAG(ZERO_PAGE) ? HUGE_ZERO : PMD_MAPPED) |
	       IF(flags & (FLAG(COMPOUND_HEAD) | FLAG(COMPOUND_TAIL)) && !is_huge, PTE_MAPPED);
}

static bool is_swapped_from_file(long i)
{
	unsigned char resident;

	return !mincore(address_of(i), page_size, &resident) && !(resident & 1);
}

/* As the last audit found them */
uint64_t states_in(struct range range)
{
	uint64_t found = IF(is_obstructed(), OBSTRUCTED) | IF(region.base >= AREA(2), MISALIGNED);
	long sample = -1, absent = -1;

	for_each_page(i, range) {
		uint64_t of_page = seen_in_pagemap(i);

		found |= of_page;
		if (sample < 0 && region.pages[i].entry & PAGEMAP_PRESENT && (has_data(i) || i >= region.first_hot))
			sample = i;
		if (of_page & IF(true, IN_FILE_ONLY))
			absent = i;
	}
	if (absent >= 0 && has(SHMEM) && is_swapped_from_file(absent))
		found |= IF(true, SWAPPED);
	return found | (sample >= 0 && !has(HUGETLB) ? seen_in_frame(sample) : 0);
}

bool is_possible(const struct state *state)
{
	if (state == &states[PTE_MAPPED])
		return has(LARGE);
	if (state == &states[MISALIGNED])
		return has(LARGE | SPARSE);
	if (state == &states[OBSTRUCTED])
		return find_operation("obstruct") >= 0;
	return has_all(state->needs) && !has(state->never);
}

bool is_obstacle(const struct state *state)
{
	return state == &states[OBSTRUCTED];
}
