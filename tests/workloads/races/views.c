/* Every view of the region must agree: maps, smaps, pagemap, PAGEMAP_SCAN, mincore and status. */
#include <stdarg.h>
#include "operations.h"

#define MAX_ENTRIES 1024

static char disagreement[200], condition[200];

PRINTF(2) static void agree(bool holds, const char *format, ...)
{
	va_list arguments;

	if (holds || *disagreement)
		return;
	va_start(arguments, format);
	vsnprintf(disagreement, sizeof(disagreement), format, arguments);
	va_end(arguments);
}

/* What the next comparison is about to see, as C for a reproducer */
#define seen(...) (is_tracing && !*disagreement ? (void)snprintf(condition, sizeof(condition), __VA_ARGS__) : (void)0)

static bool misreports_exclusive(void)
{
	return has(THP) && steps_round(PAGEMAP_HUGE_PAGE_EXCLUSIVE);
}

static struct range pages_of(const struct vma *vma)
{
	long first = page_at(vma->start - region.base);

	return (struct range){ first, page_at(vma->end - 1 - region.base) + 1 - first };
}

static void compare_flags(const struct vma *vma)
{
	static const struct {
		const char *name;
		unsigned int flag;
		bool is_inverse;
	} names[] = {
		{ " rd ", UNREADABLE, true },	{ " wr ", UNWRITABLE, true }, { " lo ", LOCKED, false },
		{ " dc ", DONT_FORK, false },	{ " wf ", WIPE_ON_FORK, false },
		{ " um ", UFFD_MISSING, false }, { " uw ", UFFD_WP, false },   { " ui ", UFFD_MINOR, false },
		{ " mg ", MERGEABLE, false },	{ " sl ", SEALED, false },
	};
	const char *flags = strstr(vma->text, "VmFlags:");
	struct range range = pages_of(vma);
	unsigned int found = 0;
	size_t offset = 0;

	for (size_t n = 0; n < ARRAY_SIZE(names); n++)
		found |= !strstr(flags, names[n].name) == names[n].is_inverse ? names[n].flag : 0;
	sscanf(vma->text, "%*s %*s %zx", &offset);
	for_each_page(i, range) {
		const struct page *page = &region.pages[i];

		seen("smaps_kb(%p, \"Size:\")", address_of(i));
		agree(!(page->flags & UNMAPPED), "smaps says page %ld is mapped", number_of(i));
		for (size_t n = 0; n < ARRAY_SIZE(names) && !(page->flags & GROWS); n++) {
			seen("%shas_vm_flag(%p, \"%s\")", strstr(flags, names[n].name) ? "" : "!", address_of(i), names[n].name);
			agree(!((found ^ page->flags) & names[n].flag), "smaps has the flag%swrong for page %ld",
			      names[n].name, number_of(i));
		}
		seen("strstr(smaps_of(%p), \" %08zx \")", address_of(i), offset);
		agree(!has(HAS_FILE) || offset + (address_of(i) - vma->start) == region.offsets[page->index],
		      "smaps has the wrong file offset for page %ld", number_of(i));
	}
}

/* The policies of shmem are the file's, and outlast its mappings. */
static void compare_policy(const struct vma *vma)
{
	struct range range = pages_of(vma);
	int policy;

	must(syscall(SYS_get_mempolicy, &policy, NULL, 0, vma->start, MPOL_F_ADDR));
	seen("policy_at(%p) == %d", vma->start, policy);
	for_each_page(i, range)
		agree(region.pages[i].policy < 0 || region.pages[i].policy == policy || flags_of(i) & GROWS,
		      "page %ld has the memory policy %d, expected %d", number_of(i), policy, region.pages[i].policy);
}

/* The sum of the fields whose names are in the list */
static long smaps_pages(const struct vma *vma, const char *names)
{
	long kib = 0;

	for (const char *name = names, *end; (end = strchr(name, ':')); name = end + 1) {
		char label[32];
		const char *field;

		snprintf(label, sizeof(label), "\n%.*s:", (int)(end - name), name);
		kib += (field = strstr(vma->text, label)) ? atol(field + strlen(label)) : 0;
	}
	seen("smaps_kb(%p, \"%s\") == %ld", vma->start, names, kib);
	return kib * 1024 / region.unit;
}

static bool is_zero_page(uint64_t entry)
{
	return has(PRIVATE) && !has(HUGETLB) && !(entry & PAGEMAP_EXCLUSIVE) && frame_flags(entry) & FLAG(ZERO_PAGE);
}

struct counts {
	long resident, anonymous, exclusive, swapped, unclear;
};

static struct counts count_in_pagemap(const struct vma *vma)
{
	long count = (vma->end - vma->start) / region.unit;
	static uint64_t entries[MAX_ENTRIES];
	struct range range = pages_of(vma);
	struct counts counts = { 0 };
	bool is_zero = false;

	if (has(HUGETLB | SPARSE) || count > MAX_ENTRIES)
		for (count = 0; count < range.count; count++)
			entries[count] = entry_at(address_of(range.first + count));
	else
		read_run(vma->start, count, entries);
	for (uint64_t *entry = entries; entry < entries + count; entry++) {
		/* Runs of the zero pages are long, and each question is a system call. */
		bool follows = entry > entries && is_zero && 
			       frame_of(*entry) == frame_of(entry[-1]) + !!(*entry & PAGEMAP_FILE);

		counts.swapped += is_on_swap(*entry);
		counts.unclear += *entry & PAGEMAP_SWAPPED && !is_on_swap(*entry);
		is_zero = *entry & PAGEMAP_PRESENT && (follows || is_zero_page(*entry));
		if (!(*entry & PAGEMAP_PRESENT) || is_zero)
			continue;
		counts.resident++;
		counts.anonymous += !(*entry & PAGEMAP_FILE);
		counts.exclusive += !!(*entry & PAGEMAP_EXCLUSIVE);
	}
	return counts;
}

/* Entries for migration and devices count in smaps, but pagemap cannot tell them from markers. */
static void compare_count(const struct vma *vma, const char *name, const char *fields, long least, long unclear)
{
	long found = smaps_pages(vma, fields);

	agree(found >= least && found <= least + unclear, "smaps has %ld %s pages from page %ld on, and pagemap %ld",
	      found, name, number_of(pages_of(vma).first), least);
}

static void compare_huge_pages(const struct vma *vma)
{
	struct pm_scan_arg request = { .category_mask = PAGE_IS_HUGE | PAGE_IS_PRESENT | PAGE_IS_PFNZERO,
				       .category_inverted = PAGE_IS_PFNZERO, .return_mask = PAGE_IS_HUGE };
	long found = smaps_pages(vma, "AnonHugePages:ShmemPmdMapped:"), scanned = 0;
	struct range range = pages_of(vma);
	uint64_t categories[MAX_PAGES];

	required(scan_pages(range, request, categories), "PAGEMAP_SCAN");
	for_each_page(i, range)
		scanned += categories[i] ? bytes_of(ONE_PAGE(i)) / page_size : 0;
	/* Away from its home, a huge page ends among the pages that the model does not track. */
	agree((uintptr_t)region.base % pmd_size() ? !found == !scanned : found == scanned,
	      "smaps has %ld pages in huge mappings from page %ld on, and PAGEMAP_SCAN %ld", found,
	      number_of(range.first), scanned);
}

/* Data that is only in memory must be dirty, in the folio or in the one entry that maps it. */
static void compare_dirty_pages(const struct vma *vma)
{
	long due = 0, dirty = smaps_pages(vma, "Private_Dirty:Shared_Dirty:");
	struct range range = pages_of(vma);

	for_each_page(i, WHOLE_REGION)
		if (region.pages[i].index != i)
			return;
	for_each_page(i, range)
		due += has_data(i) && frame_of(entry_at(address_of(i))) && !frame_of(entry_at(ALIAS + region.offsets[i]));
	agree(dirty >= due, "smaps has %ld dirty pages from page %ld on, but %ld have data that is nowhere else",
	      dirty, number_of(range.first), due);
}

static void compare_counts(const struct vma *vma)
{
	struct counts counts = count_in_pagemap(vma);
	struct range range = pages_of(vma);
	long clean = 0, freed = 0, lazy;

	compare_count(vma, "resident", "Rss:Private_Hugetlb:Shared_Hugetlb:", counts.resident, counts.unclear);
	if (!misreports_exclusive())
		compare_count(vma, "private", "Private_Clean:Private_Dirty:Private_Hugetlb:", counts.exclusive, counts.unclear);
	if (!has(HUGETLB))
		compare_count(vma, "anonymous", "Anonymous:", counts.anonymous, counts.unclear);
	if (has_all(THP | HAS_SCAN))
		compare_huge_pages(vma);
	if (!has(SHMEM))
		compare_count(vma, "swapped", "Swap:", counts.swapped, 0);
	if (has_all(SHMEM | SHARED) && !region.held_child)
		compare_dirty_pages(vma);
	for_each_page(i, range) {
		clean += region.pages[i].clean_frame && region.pages[i].clean_frame == frame_of(entry_at(address_of(i)));
		freed += bytes_of(ONE_PAGE(i)) / region.unit - has_data(i);
	}
	lazy = smaps_pages(vma, "LazyFree:");
	agree(lazy >= clean, "smaps has %ld lazily freed pages from page %ld on, but nothing has written to %ld",
	      lazy, number_of(range.first), clean);
	agree(lazy <= freed, "smaps has %ld lazily freed pages from page %ld on, but only %ld may be dropped",
	      lazy, number_of(range.first), freed);
}

static void compare_vmas(void)
{
	struct vma vmas[MAX_VMAS];
	int count = list_vmas("/proc/self/smaps", vmas);
	long mapped = 0, locked = 0, due = 0;

	for (struct vma *vma = vmas; vma < vmas + count; vma++) {
		compare_flags(vma);
		if (has(HAS_NODES) && !has(SHMEM))
			compare_policy(vma);
		if (!has(BACKGROUND) && !region.is_damaged)
			compare_counts(vma);
		mapped += vma->end - vma->start;
	}
	for_each_page(i, WHOLE_REGION) {
		due += flags_of(i) & UNMAPPED ? 0 : bytes_of(ONE_PAGE(i));
		locked += flags_of(i) & LOCKED ? bytes_of(ONE_PAGE(i)) >> 10 : 0;
	}
	seen("false");
	agree(mapped == due || has(STACK), "smaps has %ld bytes of the region, expected %ld", mapped, due);
	seen("number_in(\"/proc/self/status\", \"VmLck\") != %ld", locked);
	agree(has(STACK) || read_field("/proc/self/status", "VmLck") == locked,
	      "VmLck in status is not the %ld kB that are locked", locked);
}

static void compare_scan(const uint64_t entries[MAX_PAGES])
{
	static const struct {
		const char *name;
		uint64_t category, bit;
	} pairs[] = {
		{ "present", PAGE_IS_PRESENT, PAGEMAP_PRESENT },
		{ "swapped", PAGE_IS_SWAPPED, PAGEMAP_SWAPPED },
		{ "the file's", PAGE_IS_FILE, PAGEMAP_FILE },
		{ "written", PAGE_IS_WRITTEN, PAGEMAP_UFFD_WP },
		{ "soft-dirty", PAGE_IS_SOFT_DIRTY, PAGEMAP_SOFT_DIRTY },
	};
	size_t known = ARRAY_SIZE(pairs) - !is_at_least(6, 8);
	struct pm_scan_arg all = { .return_mask = (PAGE_IS_SOFT_DIRTY << is_at_least(6, 8)) - 1 };
	struct pm_scan_arg written = { .category_mask = PAGE_IS_WRITTEN, .return_mask = PAGE_IS_WRITTEN };
	struct pm_scan_arg mapped = { .category_anyof_mask = PAGE_IS_PRESENT | PAGE_IS_SWAPPED, .vec_len = 1,
				      .return_mask = PAGE_IS_PRESENT, .max_pages = 3 * region.unit / page_size };
	uint64_t categories[MAX_PAGES], by_fast_path[MAX_PAGES], in_steps[MAX_PAGES];
	struct range hot = at_most((struct range){ region.first_hot, region.hot }, 8);

	required(scan_pages(hot, mapped, in_steps), "PAGEMAP_SCAN");
	required(scan_pages(WHOLE_REGION, all, categories), "PAGEMAP_SCAN");
	required(scan_pages(WHOLE_REGION, written, by_fast_path), "PAGEMAP_SCAN");
	for_each_page(i, WHOLE_REGION) {
		bool is_absent_huge = has(HUGETLB) && !(entries[i] & PAGEMAP_PRESENT);

		seen("categories(%p) == %#x", address_of(i), (unsigned int)categories[i]);
		agree(!by_fast_path[i] == !(categories[i] & PAGE_IS_WRITTEN),
		      "the two paths of PAGEMAP_SCAN disagree on whether page %ld was written", number_of(i));
		agree(i < hot.first || i >= end_of(hot) || !in_steps[i] == !(categories[i] & mapped.category_anyof_mask),
		      "PAGEMAP_SCAN finds page %ld only in one step, or only in several", number_of(i));
		agree(!has(ANONYMOUS) || !(categories[i] & PAGE_IS_PFNZERO) == !is_zero_page(entries[i]),
		      "PAGEMAP_SCAN and kpageflags disagree on whether page %ld is the zero page", number_of(i));
		for (size_t n = 0; n < known && !(flags_of(i) & GAPS); n++) {
			bool is_set = categories[i] & pairs[n].category, is_written = pairs[n].category == PAGE_IS_WRITTEN;

			/* pagemap shows no entries of hugetlb but present ones, and the huge zero page as a file's. */
			if ((is_absent_huge && n) || (pairs[n].bit == PAGEMAP_FILE && categories[i] & PAGE_IS_PFNZERO) ||
			    (is_written && !(flags_of(i) & UFFD_WP)))
				continue;
			agree((is_set != is_written) == !!(entries[i] & pairs[n].bit),
			      "PAGEMAP_SCAN says page %ld is %s%s, and pagemap does not", number_of(i),
			      is_set ? "" : "not ", pairs[n].name);
		}
	}
}

static void compare_residence(const uint64_t entries[MAX_PAGES])
{
	struct range range = at_most(narrowed(WHOLE_REGION, GAPS), has(HUGETLB) ? 1 : 8);
	unsigned char resident[8];

	range = narrowed(range, WIDE);
	if (!range.count)
		return;
	required(PLAIN(mincore, address_of(range.first), range.count * page_size, resident), "mincore");
	for_each_page(i, range) {
		bool is_resident = resident[i - range.first] & 1;

		seen("%sis_resident(%p)", is_resident ? "" : "!", address_of(i));
		agree(is_resident ? has(HAS_FILE) || entries[i] & (PAGEMAP_PRESENT | PAGEMAP_SWAPPED) || has(HUGETLB) :
				    !(entries[i] & PAGEMAP_PRESENT),
		      "mincore says page %ld is %sresident, and pagemap does not", number_of(i),
		      is_resident ? "" : "not ");
	}
}

static void compare_alias(const uint64_t entries[MAX_PAGES])
{
	for_each_page(i, WHOLE_REGION) {
		uint64_t other;

		if (!frame_of(entries[i]) || !(entries[i] & PAGEMAP_FILE))
			continue;
		other = entry_at(ALIAS + region.offsets[region.pages[i].index]);
		seen("page_state(%p) == %#lx", address_of(i), entries[i] >> 55);
		agree(!frame_of(other) || frame_of(other) == frame_of(entries[i]),
		      "two mappings have different pages for the file's page %ld", number_of(region.pages[i].index));
		agree(!frame_of(other) || !((other | entries[i]) & PAGEMAP_EXCLUSIVE) || misreports_exclusive(),
		      "pagemap says page %ld is exclusive, but it is mapped twice", number_of(i));
	}
}

static void compare_all(void)
{
	uint64_t entries[MAX_PAGES];

	compare_vmas();
	read_entries(entries);
	if (!has(BACKGROUND) && has(HAS_SCAN))
		compare_scan(entries);
	if (!has(BACKGROUND))
		compare_residence(entries);
	if (!has(BACKGROUND) && has(HAS_FILE))
		compare_alias(entries);
}

/* Compaction and writeback may change a page between two views, but not each time. */
static void look_until_agreed(void (*look)(void))
{
	for (int looks = 1;; looks++) {
		*disagreement = '\0';
		look();
		if (!*disagreement)
			return;
		witness(looks == 3, "%s", condition);
		check(looks < 3, "%s", disagreement);
		usleep(5000);
	}
}

void compare_views(void)
{
	look_until_agreed(compare_all);
}

static void read_and_compare_alias(void)
{
	uint64_t entries[MAX_PAGES];

	read_entries(entries);
	compare_alias(entries);
}

void compare_with_alias(void)
{
	look_until_agreed(read_and_compare_alias);
}

static void compare(struct range range, int unused)
{
	(void)range, (void)unused;
	compare_views();
}

static long resident_in_numa_maps(const char *text, const struct vma *vma)
{
	char start[24];
	long count = 0;

	snprintf(start, sizeof(start), "\n%lx ", (uintptr_t)vma->start);
	if (!(text = strstr(text, start)))
		return -1;
	for (const char *end = strchrnul(++text, '\n'); (text = strstr(text + 1, " N")) && text < end;)
		count += atol(strchr(text, '=') + 1);
	return count;
}

static void compare_numa_maps(void)
{
	static char text[1 << 15];
	struct vma vmas[MAX_VMAS];
	int count = list_vmas("/proc/self/maps", vmas);

	if (!read_text("/proc/self/numa_maps", text, sizeof(text)) || has(BACKGROUND) || region.is_damaged)
		return;
	seen("false");
	for (struct vma *vma = vmas; vma < vmas + count; vma++) {
		long found = resident_in_numa_maps(text, vma), resident = count_in_pagemap(vma).resident;

		agree(found == resident, "numa_maps has %ld pages from page %ld on, and pagemap %ld", found,
		      number_of(pages_of(vma).first), resident);
	}
}

/* The rollup has nothing to compare with, but the kernel checks itself as it walks. */
static void read_summaries(struct range range, int is_rollup)
{
	char text[1024];

	(void)range;
	if (is_rollup)
		read_text("/proc/self/smaps_rollup", text, sizeof(text));
	else
		look_until_agreed(compare_numa_maps);
}

const struct operation view_operations[] = {
	{ "compare-views", compare, .takes_no_range = true, .is_gentle = true, .weight = 2 },
	{ "read-proc", read_summaries, { "numa_maps", "smaps_rollup" }, .takes_no_range = true,
	  .is_gentle = true, .weight = 1 },
	{ 0 },
};
