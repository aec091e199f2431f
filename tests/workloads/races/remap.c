/* mremap: moving the region or a part of it, shrinking and growing. */
#include "operations.h"

#define MOVE (MREMAP_MAYMOVE | MREMAP_FIXED)

/* Before Linux 6.17, one call takes only one VMA. */
static struct range in_one_vma(struct range range)
{
	struct vma vmas[MAX_VMAS];

	for (int i = list_vmas("/proc/self/maps", vmas) - 1; i >= 0; i--)
		if (vmas[i].start <= address_of(range.first) && vmas[i].end < address_of(end_of(range)) &&
		    vmas[i].end > address_of(range.first))
			range.count = page_at(vmas[i].end - region.base) - range.first;
	return range;
}

/* To move a merged page, the kernel copies it. */
static void remap(char *from, size_t bytes, size_t new_bytes, int flags, char *to)
{
	MUST(mremap, from, bytes, new_bytes, MOVE | flags, to);
	if (flags_in(WHOLE_REGION) & MERGEABLE)
		doubt_nodes();
}

static void move(char *from, size_t bytes, char *to, size_t new_bytes)
{
	/* Such VMAs never merge, so this leaves the range a VMA of its own. */
	if (has_all(HUGETLB | PRIVATE) && steps_round(MREMAP_HUGETLB_LOSES_RESERVATIONS)) {
		lift_obstacle(); /* a move that fails miscounts too */
		MUST(madvise, from, bytes, MADV_DONTDUMP);
		MUST(madvise, from, bytes, MADV_DODUMP);
	}
	remap(from, bytes, new_bytes, 0, to);
	/* With no memory to unmap the old range, mremap succeeds and leaves it empty. */
	if (!is_obstructed() || msync(from, page_size, MS_ASYNC))
		return;
	required(PLAIN(munmap, from, bytes), "munmap");
	shared->commitment_is_off |= steps_round(MREMAP_NOMEM_LEAKS_COMMITMENT);
}

/* Only a handler that hears of the move keeps its registration. */
static void note_arrival(struct range range)
{
	if (region.uffd_mode == WITH_EVENTS)
		return;
	set_flags(range, 0, REGISTERED);
	for_each_page(i, range)
		region.pages[i].write_protected = NO;
}

static void move_region(struct range range, int place)
{
	char *target = place_address(place);
	struct vma vmas[MAX_VMAS];

	if (target == region.base || flags_in(range) & SEALED)
		return;
	expect_event(range, REMAP_EVENT | UNMAP_EVENT);
	set_flags(range, MOVING, 0);
	begin_access_change(range);
	for (int i = list_vmas("/proc/self/maps", vmas) - 1; i >= 0; i--) {
		size_t bytes = vmas[i].end - vmas[i].start;

		move(vmas[i].start, bytes, target + (vmas[i].start - region.base), bytes);
	}
	await_handler();
	region.base = target;
	set_flags(range, 0, MOVING);
	note_arrival(range);
	end_access_change(range);
}

/* What MREMAP_DONTUNMAP leaves behind */
static void note_emptied(struct range range)
{
	set_flags(range, 0, GUARDED);
	for_each_page(i, range) {
		note_zap(i);
		region.pages[i].write_protected = NO;
	}
}

static void move_part(struct range range, int choice)
{
	bool keeps_source = choice >= 2;
	struct range target;
	size_t bytes;

	range = in_one_vma(range);
	target = partner_of(&range, choice % 2);
	bytes = bytes_of(range);
	if (flags_in(target) & SEALED || (keeps_source && (has(HUGETLB) || flags_in(range) & LOCKED)))
		return;
	expect_event(target, UNMAP_EVENT);
	expect_event(range, REMAP_EVENT | (keeps_source ? 0 : UNMAP_EVENT));
	allow_loss(target);
	if (keeps_source)
		remap(address_of(range.first), bytes, bytes, MREMAP_DONTUNMAP, address_of(target.first));
	else
		move(address_of(range.first), bytes, address_of(target.first), bytes);
	memcpy(&region.pages[target.first], &region.pages[range.first], range.count * sizeof(struct page));
	note_arrival(target);
	if (keeps_source)
		note_emptied(range);
	else
		note_unmap(range);
}

/* The pages move out and the VMA stays, without its anon_vma if all of it was emptied. */
static void move_pages_out(struct range range, int unused)
{
	(void)unused;
	range = in_one_vma(range);
	expect_event(range, REMAP_EVENT);
	doubt_protection(range);
	begin_wipe(range);
	remap(address_of(range.first), bytes_of(range), bytes_of(range), MREMAP_DONTUNMAP, ATTIC);
	end_wipe(range);
	for_each_page(i, range)
		if (has_data(i) && !content_of(i)->is_damaged)
			judge_word_at(ATTIC + (address_of(i) - address_of(range.first)), i, " after the move");
	note_emptied(range);
	end_access_change(range);
	MUST(munmap, ATTIC, bytes_of(range));
}

/* To the attic and back, each way to another length. Both lengths start at the range's first page. */
static void resize_by_moving(struct range from, struct range to)
{
	expect_event(from, UNMAP_EVENT);
	allow_event(from, REMAP_EVENT);
	expect_event(from.count < to.count ? from : to, REMAP_EVENT);
	allow_loss((struct range){ end_of(to), MAX(0, from.count - to.count) });
	shared->commitment_is_off |= from.count > to.count && steps_round(MREMAP_SHRINK_LEAKS_COMMITMENT);
	move(address_of(from.first), bytes_of(from), ATTIC, bytes_of(to));
	move(ATTIC, bytes_of(to), address_of(to.first), bytes_of(to));
}

static void shrink(struct range range, int moves)
{
	struct range kept, cut;

	range = in_one_vma(range);
	kept = (struct range){ range.first, range.count / 2 };
	cut = (struct range){ end_of(kept), range.count - kept.count };
	if (!kept.count)
		return;
	if (moves) {
		resize_by_moving(range, kept);
		note_arrival(kept);
	} else {
		expect_event(cut, UNMAP_EVENT);
		MUST(mremap, address_of(range.first), bytes_of(range), bytes_of(kept), 0);
	}
	note_unmap(cut);
}

/* By one tracked page, which is unmapped first */
static void grow(struct range range, int moves)
{
	struct range grown;
	struct page last;
	long next;

	range = in_one_vma(range);
	grown = (struct range){ range.first, range.count + 1 };
	next = end_of(range);
	last = region.pages[next - 1];
	if (next == region.count || flags_of(next) & SEALED || last.index + 1 == region.count ||
	    bytes_of(ONE_PAGE(last.index + 1)) != bytes_of(ONE_PAGE(next)) ||
	    (last.flags & LOCKED && flags_of(next) & VAST))
		return;
	unmap(ONE_PAGE(next));
	if (moves)
		resize_by_moving(range, grown);
	else
		MUST(mremap, address_of(range.first), bytes_of(range), bytes_of(grown), 0);
	region.pages[next].flags = last.flags & ~GUARDED;
	region.pages[next].index = last.index + 1;
	region.pages[next].bound_node = last.bound_node;
	region.pages[next].policy = last.policy;
	if (moves)
		note_arrival(grown);
}

/* A racer's word cannot follow a page to another place in the region. */
#define REARRANGES (STACK | RACERS | FULL_POOL)
const struct operation remap_operations[] = {
	{ "mremap", move_region, { "home", "aligned", "off-by-3", "off-by-9" }, .never = STACK,
	  .takes_no_range = true, .weight = 3 },
	{ "mremap-part", move_part, { "near", "far", "copy-near", "copy-far" }, .never = REARRANGES,
	  .avoids = GAPS | SEALED, .weight = 3 },
	{ "mremap-dontunmap", move_pages_out, .needs = ANONYMOUS, .never = STACK,
	  .avoids = GAPS | SEALED | UNREADABLE | LOCKED, .weight = 1 },
	{ "mremap-shrink", shrink, { "in-place", "moving" }, .never = REARRANGES, .avoids = GAPS | SEALED,
	  .weight = 1 },
	{ "mremap-grow", grow, { "in-place", "moving" }, .never = REARRANGES | HUGETLB,
	  .avoids = GAPS | SEALED, .weight = 1 },
	{ 0 },
};
