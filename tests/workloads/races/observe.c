/* What the kernel says about the region. Nothing here changes it. */
#include "model.h"

void read_run(const char *start, long count, uint64_t *entries)
{
	ssize_t bytes = count * sizeof(*entries);

	check(pread(PAGEMAP_FD, entries, bytes, (uintptr_t)start / page_size * sizeof(*entries)) == bytes,
	      "short read of pagemap");
}

uint64_t entry_at(const char *address)
{
	uint64_t entry;

	read_run(address, 1, &entry);
	return entry;
}

void read_entries(uint64_t entries[MAX_PAGES])
{
	long first = 0;

	for_each_page(i, WHOLE_REGION)
		if (i == region.count - 1 || bytes_of(ONE_PAGE(i)) > page_size) {
			read_run(address_of(first), i + 1 - first, entries + first);
			first = i + 1;
		}
}

uint64_t frame_flags(uint64_t entry)
{
	uint64_t flags = 0;

	if (frame_of(entry))
		must(pread(FLAGS_FD, &flags, sizeof(flags), frame_of(entry) * sizeof(flags)));
	return flags;
}

static struct {
	uint64_t first, count;
} movable_zones[16];

/* False if there are none */
bool read_movable_zones(void)
{
	static char text[1 << 17];
	size_t count = 0;

	read_text("/proc/zoneinfo", text, sizeof(text));
	for (char *zone = text; count < ARRAY_SIZE(movable_zones) && (zone = strstr(zone + 1, " Movable\n"));)
		if (find_field(zone, "present") > 0) {
			movable_zones[count].first = find_field(zone, "start_pfn");
			movable_zones[count++].count = find_field(zone, "spanned");
		}
	return count;
}

bool is_movable(uint64_t frame)
{
	for (size_t i = 0; i < ARRAY_SIZE(movable_zones); i++)
		if (frame - movable_zones[i].first < movable_zones[i].count)
			return true;
	return false;
}

#define REPORTED (1ull << 63)

/* Each page's categories, or 0 if PAGEMAP_SCAN left it out. Returns minus the error. */
int scan_pages(struct range range, struct pm_scan_arg request, uint64_t categories[MAX_PAGES])
{
	struct page_region found[16];

	if (request.flags)
		trace("scan(%p, %#lx, %d, %ld, %#x, %#x);", address_of(range.first), bytes_of(range),
		      (int)request.flags, (long)request.max_pages, (int)request.category_mask, (int)request.return_mask);
	request.size = sizeof(request);
	request.walk_end = (uintptr_t)address_of(range.first);
	request.end = (uintptr_t)address_of(end_of(range));
	request.vec = (uintptr_t)found;
	request.vec_len = request.vec_len ?: ARRAY_SIZE(found);
	memset(categories, 0, MAX_PAGES * sizeof(*categories));
	while (request.walk_end < request.end) {
		uint64_t pages = 0;
		int count;

		request.start = request.walk_end;
		if ((count = ioctl(PAGEMAP_FD, PAGEMAP_SCAN, &request)) < 0)
			return -errno;
		check(request.walk_end > request.start, "PAGEMAP_SCAN makes no progress");
		for (struct page_region *each = found; each < found + count; each++) {
			check(request.start <= each->start && each->start < each->end && each->end <= request.end,
			      "PAGEMAP_SCAN reports pages outside its range");
			pages += (each->end - each->start) / page_size;
			check(!request.max_pages || pages <= request.max_pages, "PAGEMAP_SCAN reports too many pages");
			for_each_page(i, range)
				if ((uintptr_t)address_of(i) >= each->start && (uintptr_t)address_of(i) < each->end)
					categories[i] = each->categories | REPORTED;
		}
	}
	return 0;
}

/* Those within the region, from maps or smaps. Good until the next call. */
int list_vmas(const char *path, struct vma vmas[MAX_VMAS])
{
	static char text[1 << 16];
	int fd = open(path, O_RDONLY), count = 0;
	size_t length = 0, parsed = 0;
	bool is_past = false;
	ssize_t got;

	must(fd);
	/* The kernel makes only as much of the file as is read. */
	while (!is_past && (got = read(fd, text + length, MIN(1024, sizeof(text) - 1 - length))) > 0) {
		text[length += got] = '\0';
		for (char *end; !is_past && (end = strchr(text + parsed, '\n')); parsed = end + 1 - text) {
			char *line = text + parsed, *start;

			if (*line >= 'A' && *line <= 'Z')
				continue;
			if (parsed)
				line[-1] = '\0';
			start = (char *)strtoul(line, &line, 16);
			is_past = start >= address_of(region.count);
			if (start >= region.base && !is_past && count < MAX_VMAS)
				vmas[count++] = (struct vma){ start, (char *)strtoul(line + 1, NULL, 16), text + parsed };
		}
	}
	close(fd);
	check(is_past, "%s ends too soon", path);
	return count;
}
