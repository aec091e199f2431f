/* How the model changes. Where the kernel is free to choose, the model says MAYBE. */
#include "model.h"

uint64_t expected_value(long page)
{
	return region.pages[page].has_copy ? region.pages[page].value : region.backing[page].value;
}

void set_flags(struct range range, unsigned int set, unsigned int clear)
{
	for_each_page(i, range)
		region.pages[i].flags = (region.pages[i].flags & ~clear) | set;
}

/* A child's private pages come from the pool too, but go back when it exits. */
static bool counts_in_pool(void)
{
	return has(HUGETLB) && (has(SHARED) || !region.is_child);
}

void note_fault(long page)
{
	/* Large folios and fault-around map the neighbours as well. */
	if (has(THP | MTHP | SHMEM | DISK))
		for_each_page(i, WHOLE_REGION)
			if (region.pages[i].present == NO)
				region.pages[i].present = MAYBE;
	region.pages[page].present = YES;
	if (counts_in_pool()) {
		region.backing[page].allocated = true;
		region.backing[page].reserved = NO;
	}
}

void note_write(long i, uint64_t value)
{
	struct page *page = &region.pages[i];

	if (has(SHARED))
		region.backing[i].value = value;
	page->has_copy = has(PRIVATE);
	page->value = value;
	page->is_lazy = false;
	page->node = -1;
	note_fault(i);
	page->soft_dirty = YES;
}

/* The page's entry is gone, and a private copy with it. */
void note_zap(long i)
{
	struct backing *backing = &region.backing[i];
	struct page *page = &region.pages[i];

	page->has_copy = page->is_lazy = false;
	page->present = NO;
	page->soft_dirty = MAYBE;
	page->node = -1;
	if (has(HUGETLB) && has(PRIVATE) && backing->allocated) {
		backing->allocated = false;
		backing->reserved = has(RESTORES_RESERVATIONS) && !region.held_child ? YES : MAYBE;
	}
}

/* Reclaim, or the like, may have unmapped these. Only a swap entry keeps the soft-dirty bit. */
void doubt_presence(struct range range)
{
	for_each_page(i, range) {
		struct page *page = &region.pages[i];

		if (page->present == YES)
			page->present = MAYBE;
		if (!page->has_copy || page->is_lazy)
			page->soft_dirty = MAYBE;
		page->node = -1;
	}
}

/* Splitting a file's huge mapping drops all of it. */
void note_split(void)
{
	if (has(SHMEM) && has(THP))
		doubt_presence(WHOLE_REGION);
}

/* Soft-dirty may claim too much, as when VMAs merge. It must never claim too little. */
void doubt_clean(void)
{
	for_each_page(i, WHOLE_REGION)
		if (region.pages[i].soft_dirty == NO)
			region.pages[i].soft_dirty = MAYBE;
}

/* Any page may have been replaced by a copy. A huge one comes back soft-dirty if it is dirty. */
void note_copies(void)
{
	for_each_page(i, WHOLE_REGION)
		region.pages[i].node = -1;
	doubt_clean();
}
