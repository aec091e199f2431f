/* Ranges of the tracked pages. */
#include "model.h"

unsigned int flags_of(long page)
{
	bool is_wide = bytes_of(ONE_PAGE(page)) > region.unit;

	return region.pages[page].flags | (!is_wide ? 0 : has(SPARSE) ? WIDE | VAST : WIDE);
}

unsigned int flags_in(struct range range)
{
	unsigned int flags = 0;

	for_each_page(i, range)
		flags |= flags_of(i);
	return flags;
}

/* The tracked page that stands for this offset, or -1 */
long page_at(size_t offset)
{
	for_each_page(i, WHOLE_REGION)
		if (offset < region.offsets[i + 1])
			return i;
	return -1;
}

/* The first stretch of the range that suits an operation. Any sequence is then valid. */
struct range narrowed(struct range range, unsigned int avoids)
{
	long end = end_of(range);

	while (range.first < end && flags_of(range.first) & avoids)
		range.first++;
	for (range.count = 0; end_of(range) < end; range.count++)
		if (flags_of(end_of(range)) & avoids)
			break;
	return range;
}

/* The first stretch in which every page has these flags */
struct range alike(struct range range, unsigned int flags)
{
	long end = end_of(range);

	while (range.first < end && ~flags_of(range.first) & flags)
		range.first++;
	for (range.count = 0; end_of(range) < end; range.count++)
		if (~flags_of(end_of(range)) & flags)
			break;
	return range;
}

/* The part that is nearest to the middle of the region, where the hot pages are */
struct range at_most(struct range range, long count)
{
	long first = MIN(MAX(range.first, (region.count - count) / 2), end_of(range) - count);

	return range.count <= count ? range : (struct range){ first, count };
}

/* As much as one call can take through the tester's buffer, with no untracked pages between */
struct range buffered_part(struct range range)
{
	range = at_most(range, has(HUGETLB) ? 1 : MAX_BUFFERED);
	return flags_in(range) & WIDE ? at_most(range, 1) : range;
}

static bool has_same_layout(struct range one, struct range other)
{
	if (other.first < 0 || end_of(other) > region.count)
		return false;
	for (long i = 0; i < one.count; i++)
		if (bytes_of(ONE_PAGE(one.first + i)) != bytes_of(ONE_PAGE(other.first + i)))
			return false;
	return true;
}

/* Where the range could move to: beside it, or in the other half. The range is cut to fit. */
struct range partner_of(struct range *range, enum distance distance)
{
	struct range above = { end_of(*range), range->count };
	struct range below = { range->first - range->count, range->count };
	long half = region.count / 2;

	if (distance == NEAR && has_same_layout(*range, above))
		return above;
	if (distance == NEAR && has_same_layout(*range, below))
		return below;
	if (range->first < half)
		range->count = MIN(range->count, half - range->first);
	return (struct range){ (range->first + half) % region.count, range->count };
}
