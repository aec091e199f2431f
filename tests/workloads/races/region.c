/* The kinds of memory, and how each is mapped. */
#include "model.h"

#define HUGETLB_PAGES 4
#define PLACE_GAP (16 * pmd_size()) /* more than a stack's guard gap */

struct region region;

static const struct {
	const char *name;
	unsigned int traits;
} kinds[] = {
	{ "anonymous", PRIVATE | ANONYMOUS },
	{ "thp", PRIVATE | ANONYMOUS | THP },
	{ "mthp", PRIVATE | ANONYMOUS | MTHP },
	{ "stack", PRIVATE | ANONYMOUS | STACK },
	{ "shmem-private", PRIVATE | SHMEM },
	{ "shmem-shared", SHARED | SHMEM },
	{ "shmem-thp", SHARED | SHMEM | THP },
	{ "file-private", PRIVATE | DISK },
	{ "file-shared", SHARED | DISK },
	{ "hugetlb-private", PRIVATE | HUGETLB },
	{ "hugetlb-shared", SHARED | HUGETLB },
	{ "hugetlb-private-full", PRIVATE | HUGETLB | FULL_POOL },
	{ "hugetlb-shared-full", SHARED | HUGETLB | FULL_POOL },
};

void choose_region(const char *kind, bool racing)
{
	for (size_t i = 0; i < ARRAY_SIZE(kinds); i++)
		if (!strcmp(kind, kinds[i].name))
			region.traits = kinds[i].traits;
	check(region.traits, "unknown kind of memory %s", kind);
	if (racing)
		region.traits |= RACING | (has(PRIVATE) && has(SHMEM | DISK) ? RACING_COPIES : 0);
	region.traits |= kernel_traits(region.traits);
	region.unit = has(HUGETLB) ? huge_page_size() : page_size;

	/* The hot pages lie on both sides of a page table's edge. */
	region.count = has(HUGETLB) ? HUGETLB_PAGES :
		       has(THP) ? 2 * (long)(pmd_size() / page_size) : has(MTHP) ? 64 : HOT_PAGES;
	region.first_hot = MAX(0, (region.count - HOT_PAGES) / 2);
	/* Two children and a migration may each want a copy of every page. */
	if (has(HUGETLB))
		resize_huge_pool(has(FULL_POOL) ? HUGETLB_PAGES : 4 * HUGETLB_PAGES);
}

static void *allocate(size_t bytes, int flags)
{
	return map_guarded(bytes + page_size - bytes % page_size, flags, -1);
}

static void open_backing(void)
{
	size_t bytes = bytes_of(WHOLE_REGION);

	region.fd = has(DISK) ? disk_file(bytes) :
		    has(SHMEM) ? memory_file(bytes, 0) :
		    has(SHARED) ? memory_file(bytes, MFD_HUGETLB) : -1;
	/* So that a private mapping shows whether it has its own copy */
	for (long page = 0; has(PRIVATE) && region.fd >= 0 && page < region.count; page += 2) {
		uint64_t value = region.backing[page].value = ++region.next_value;

		must(pwrite(region.fd, &value, sizeof(value), page * page_size));
		must(pwrite(region.fd, &value, sizeof(value), (page + 1) * page_size - sizeof(value)));
	}
}

void reserve_region(void)
{
	static const int misalignments[ARRAY_SIZE(region.places)] = { 0, 0, 3, 9 };
	size_t edge = MAX(pmd_size(), region.unit), half = bytes_of(WHOLE_REGION) / 2;
	size_t room = (2 * half + 2 * PLACE_GAP + edge) / edge * edge;
	char *space = reserve(room * ARRAY_SIZE(region.places), edge);

	for (size_t i = 0; i < ARRAY_SIZE(region.places); i++)
		region.places[i] = space + i * room + room / 2 / edge * edge - half +
				   (has(HUGETLB) ? 0 : misalignments[i] * page_size);
	region.base = region.places[0];
	region.attic = reserve(bytes_of(WHOLE_REGION), edge);
	region.spare_page = map_guarded(region.unit, MAP_PRIVATE, -1);
	region.pages = allocate(region.count * sizeof(struct page), MAP_PRIVATE);
	region.backing = allocate(region.count * sizeof(struct backing), MAP_SHARED);
	region.uffd = has(HAS_UFFD_WP) ? open_uffd(&region.traits) : -1;
	open_backing();
	if (has(HUGETLB))
		region.pool = huge_pool();
	/* The racers' stacks are mapped by now, and nothing else will take this space. */
	must(munmap(space, room * ARRAY_SIZE(region.places)));
}

void advise(struct range range, int advice)
{
	check(!madvise(address_of(range.first), bytes_of(range), advice),
	      "madvise(%d) failed: %s", advice, strerror(errno));
}

void map_range(struct range range)
{
	int flags = MAP_FIXED | (has(SHARED) ? MAP_SHARED : MAP_PRIVATE) |
		    (region.fd < 0 ? MAP_ANONYMOUS : 0) | (has(STACK) ? MAP_GROWSDOWN : 0) |
		    (region.fd < 0 && has(HUGETLB) ? MAP_HUGETLB : 0);
	off_t offset = region.fd < 0 ? 0 : range.first * region.unit;

	check(mmap(address_of(range.first), bytes_of(range), PROT_RW, flags, region.fd, offset) !=
	      MAP_FAILED, "mmap failed: %s", strerror(errno));
	if (has(THP | MTHP))
		advise(range, MADV_HUGEPAGE);
	for_each_page(i, range) {
		struct page *page = &region.pages[i];

		note_zap(i);
		page->flags = UNREGISTERED;
		page->bound_node = -1;
		region.backing[i].reserved = region.backing[i].allocated ? NO : YES;
	}
}

void map_region(void)
{
	map_range(WHOLE_REGION);
	if (has(STACK))
		set_flags((struct range){ 0, region.count / 2 + 1 }, GROWS, 0);
}
