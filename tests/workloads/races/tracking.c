/* The two ways to track writes: uffd-wp and soft-dirty. */
#include <linux/userfaultfd.h>
#include <sys/ioctl.h>
#include "model.h"

static struct uffdio_range uffd_range(struct range range)
{
	return (struct uffdio_range){ (uintptr_t)address_of(range.first), bytes_of(range) };
}

static void set_protection(struct range range, bool on)
{
	struct uffdio_writeprotect request = { uffd_range(range), on ? UFFDIO_WRITEPROTECT_MODE_WP : 0 };

	for_each_page(i, range) {
		struct page *page = &region.pages[i];
		bool sticks = !page->is_lazy &&
			      (has(HAS_WP_MARKERS) || (page->has_copy && page->present == YES));

		page->write_protected = !on ? NO : sticks ? YES : MAYBE;
	}
	begin_access_change(range);
	/* Before Linux 6.4 a request cannot span VMAs. */
	if (ioctl(region.uffd, UFFDIO_WRITEPROTECT, &request)) {
		check(errno == ENOENT, "UFFDIO_WRITEPROTECT failed: %s", strerror(errno));
		for_each_page(i, range) {
			request.range = uffd_range((struct range){ i, 1 });
			must(ioctl(region.uffd, UFFDIO_WRITEPROTECT, &request));
		}
	}
	end_access_change(range);
	note_split();
}

static void write_protect(struct range range, int unused)
{
	struct uffdio_register request = { uffd_range(range), .mode = UFFDIO_REGISTER_MODE_WP };

	(void)unused;
	must(ioctl(region.uffd, UFFDIO_REGISTER, &request));
	set_flags(range, REGISTERED, UNREGISTERED);
	set_protection(range, true);
}

static void unprotect(struct range range, int unused)
{
	(void)unused;
	set_protection(range, false);
}

static void unregister(struct range range, int unused)
{
	struct uffdio_range request = uffd_range(range);

	(void)unused;
	for_each_page(i, range)
		region.pages[i].write_protected = NO;
	set_flags(range, UNREGISTERED, REGISTERED);
	begin_access_change(range);
	must(ioctl(region.uffd, UFFDIO_UNREGISTER, &request));
	end_access_change(range);
	note_split();
}

/* UFFDIO_COPY may fill a hole, and must never replace data. */
static void fill_page(long i, bool protect)
{
	char *source = region.spare_page;
	struct uffdio_copy request = { (uintptr_t)address_of(i), (uintptr_t)source, region.unit,
				       .mode = protect ? UFFDIO_COPY_MODE_WP : 0 };
	struct page *page = &region.pages[i];
	uint64_t value = ++region.next_value << 1;
	bool is_filled;

	word_at(source) = word_at(source + region.unit - sizeof(value)) = value;
	is_filled = !ioctl(region.uffd, UFFDIO_COPY, &request);
	check(is_filled || errno == EEXIST, "UFFDIO_COPY failed: %s", strerror(errno));
	check(!is_filled || page->is_lazy || !(has(SHARED) ? expected_value(i) : page->has_copy),
	      "UFFDIO_COPY replaced the data of page %ld", i);
	if (!is_filled)
		return;
	note_write(i, value);
	page->soft_dirty = MAYBE;
	page->write_protected = protect ? YES : NO;
}

static void fill(struct range range, int protect)
{
	range.count = MIN(range.count, 8);
	for_each_page(i, range)
		if (!has(HUGETLB) || !region.backing[i].allocated)
			fill_page(i, protect);
}

void unregister_everything(void)
{
	for (struct range run = { 0, 0 }; run.first < region.count; run.first += run.count + 1) {
		for (run.count = 0; run.first + run.count < region.count; run.count++)
			if (!(region.pages[run.first + run.count].flags & REGISTERED))
				break;
		if (run.count)
			unregister(run, 0);
	}
}

static void clear_soft_dirty(struct range range, int unused)
{
	(void)unused;
	check(write_text("/proc/self/clear_refs", "4"), "cannot clear soft-dirty bits");
	for_each_page(i, range)
		region.pages[i].soft_dirty = region.pages[i].flags & GROWS ? MAYBE : NO;
}

const struct operation tracking_operations[] = {
	{ "uffd-wp", write_protect, .needs = HAS_UFFD_WP, .avoids = GAPS, .weight = 3 },
	{ "uffd-unprotect", unprotect, .needs = HAS_UFFD_WP, .avoids = UNREGISTERED, .weight = 3 },
	{ "uffd-copy", fill, { "rw", "wp" }, .needs = HAS_UFFD_WP, .never = RACING,
	  .avoids = UNREGISTERED, .weight = 2 },
	{ "uffd-unregister", unregister, .needs = HAS_UFFD_WP, .avoids = UNREGISTERED, .weight = 1 },
	{ "clear-soft-dirty", clear_soft_dirty, .needs = HAS_SOFT_DIRTY, .takes_no_range = true,
	  .weight = 4 },
	{ 0 },
};
