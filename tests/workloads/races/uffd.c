/* userfaultfd: registering, and filling pages. tracking.c has write protection. */
#include "operations.h"

static struct uffdio_range uffd_range(struct range range)
{
	return (struct uffdio_range){ (uintptr_t)address_of(range.first), bytes_of(range) };
}

void open_uffd(enum uffd_mode mode)
{
	struct uffdio_api api = { .api = UFFD_API, .features = uffd_features(mode) };

	keep_as(UFFD_FD, MUST(userfaultfd, O_NONBLOCK));
	MUST(ioctl, UFFD_FD, UFFDIO_API, &api);
	region.uffd_mode = mode;
	if (mode != BY_SIGBUS)
		start_handler();
}

static void forget(struct range range)
{
	for_each_page(i, range)
		region.pages[i].write_protected = NO;
	set_flags(range, 0, REGISTERED);
	begin_access_change(range);
}

void close_uffd(void)
{
	if (region.uffd_mode == CLOSED)
		return;
	forget(WHOLE_REGION);
	stop_handler();
	MUST(close, UFFD_FD);
	end_access_change(WHOLE_REGION);
	region.uffd_mode = CLOSED;
}

static void reopen(struct range range, int mode)
{
	(void)range;
	if (mode == ASYNCHRONOUS && !has(HAS_WP_ASYNC))
		mode = BY_THREAD;
	if ((int)region.uffd_mode == mode)
		return;
	close_uffd();
	if (mode != CLOSED)
		open_uffd(mode);
}

/* A second registration replaces the modes of the first, so it repeats them. */
void register_range(struct range range, unsigned int modes)
{
	struct uffdio_register request = { .range = uffd_range(range) };

	if (region.uffd_mode == CLOSED)
		open_uffd(has(DISK) ? ASYNCHRONOUS : modes == UFFD_WP ? BY_SIGBUS : BY_THREAD);
	modes |= flags_in(range) & REGISTERED;
	request.mode = (modes & UFFD_MISSING ? UFFDIO_REGISTER_MODE_MISSING : 0) |
		       (modes & UFFD_WP ? UFFDIO_REGISTER_MODE_WP : 0) |
		       (modes & UFFD_MINOR ? UFFDIO_REGISTER_MODE_MINOR : 0);
	/* A fault that the handler serves for another thread drops the protection at any time. */
	if (has(BACKGROUND) && modes & (UFFD_MISSING | UFFD_MINOR))
		doubt_protection(range);
	MUST(ioctl, UFFD_FD, UFFDIO_REGISTER, &request);
	set_flags(range, modes, 0);
}

static void register_for_faults(struct range range, unsigned int mode)
{
	if (region.uffd_mode == BY_SIGBUS)
		close_uffd();
	register_range(range, mode);
}

static void register_missing(struct range range, int unused)
{
	(void)unused;
	register_for_faults(range, UFFD_MISSING);
}

static void register_minor(struct range range, int unused)
{
	(void)unused;
	register_for_faults(range, UFFD_MINOR);
}

static void unregister(struct range range, int unused)
{
	struct uffdio_range request;

	(void)unused;
	/* Where the VMA could not be registered, that is an error. */
	if (has(DISK))
		range = alike(range, UFFD_WP);
	if (region.uffd_mode == CLOSED || !range.count)
		return;
	request = uffd_range(range);
	forget(range);
	MUST(ioctl, UFFD_FD, UFFDIO_UNREGISTER, &request);
	end_access_change(range);
}

/* The first few pages of the range, registered in some way */
static struct range to_fill(struct range range)
{
	range = at_most(range, has(HUGETLB) ? 1 : 4);
	/* hugetlbfs looks at the file's size only if the page goes into the file. */
	if (has(HUGETLB) && is_past_end(range.first))
		range.count = 0;
	for_each_page(i, range)
		if (!(flags_of(i) & REGISTERED))
			register_for_faults(range, UFFD_MISSING);
	return range;
}

/* A fill may take a hole, and must never replace data. True if it took. */
static bool judge_fill(long i, long result, const char *name)
{
	const struct page *page = &region.pages[i];
	bool is_empty = !has(BACKGROUND | HAS_FILE | LARGE) && 
			!(page->entry & (PAGEMAP_PRESENT | PAGEMAP_SWAPPED | PAGEMAP_UFFD_WP)) && page->poisoned == NO &&
			!page->copy.is_damaged;
	bool is_in_use = page->has_copy && has_data(i) && !page->copy.is_damaged;

	if (is_past_end(i)) {
		witness(result >= 0, "result >= %d", 0);
		check(result < 0, "%s filled page %ld, past the end of the file", name, number_of(i));
		return false;
	}
	if (result == -EEXIST) {
		witness(is_empty, "result == %ld", result);
		check(!is_empty, "%s finds page %ld in use", name, number_of(i));
		return false;
	}
	required(result, name);
	witness(is_in_use, "result >= %d", 0);
	check(!is_in_use, "%s replaced the data of page %ld", name, number_of(i));
	return true;
}

static void note_fill(long i, uint64_t value, bool protect)
{
	check(!has(SHARED) || !has_data(i) || content_of(i)->is_damaged,
	      "a fill replaced the data of the file's page %ld", number_of(i));
	if (has(PRIVATE) && !has(HUGETLB))
		note_zap(i);
	note_write(i, value);
	region.pages[i].soft_dirty = MAYBE;
	region.pages[i].poisoned = NO;
	region.pages[i].write_protected = protect ? YES : NO;
}

static void copy_in(struct range range, int choice)
{
	range = to_fill(range);
	for_each_page(i, range) {
		bool protect = choice == ON && flags_of(i) & UFFD_WP;
		struct uffdio_copy request = { (uintptr_t)address_of(i), (uintptr_t)BUFFER, region.unit,
					       .mode = protect ? UFFDIO_COPY_MODE_WP : 0 };
		uint64_t value = new_value();

		store(BUFFER, value);
		store(BUFFER + word_offset(TAIL), value);
		if (judge_fill(i, CALL(ioctl, UFFD_FD, UFFDIO_COPY, &request), "UFFDIO_COPY"))
			note_fill(i, value, protect);
	}
}

static void zero_in(struct range range, int unused)
{
	(void)unused;
	range = to_fill(range);
	for_each_page(i, range) {
		struct uffdio_zeropage request = { .range = { (uintptr_t)address_of(i), region.unit } };

		if (judge_fill(i, CALL(ioctl, UFFD_FD, UFFDIO_ZEROPAGE, &request), "UFFDIO_ZEROPAGE"))
			note_fill(i, 0, false);
	}
}

/* Maps what the file has, if it has the page */
static void continue_in(struct range range, int choice)
{
	range = at_most(range, 4);
	register_for_faults(range, UFFD_MINOR);
	for_each_page(i, range) {
		bool protect = choice == ON && flags_of(i) & UFFD_WP && is_at_least(6, 4);
		struct uffdio_continue request = { { (uintptr_t)address_of(i), region.unit },
						   .mode = protect ? UFFDIO_CONTINUE_MODE_WP : 0 };
		long result = CALL(ioctl, UFFD_FD, UFFDIO_CONTINUE, &request);

		if (result == -EFAULT && !region.file->pages[region.pages[i].index].words[HEAD])
			continue;
		if (!judge_fill(i, result, "UFFDIO_CONTINUE"))
			continue;
		note_zap(i);
		note_fault(i);
		region.pages[i].write_protected = protect && !has(BACKGROUND) ? YES : protect ? MAYBE : NO;
	}
}

static void poison_in(struct range range, int unused)
{
	(void)unused;
	range = to_fill(range);
	for_each_page(i, range) {
		struct uffdio_poison request = { .range = { (uintptr_t)address_of(i), region.unit } };

		if (!judge_fill(i, CALL(ioctl, UFFD_FD, UFFDIO_POISON, &request), "UFFDIO_POISON"))
			continue;
		note_zap(i);
		region.pages[i].poisoned = YES;
		region.pages[i].write_protected = NO;
	}
}

static void note_move(long from, long to)
{
	struct page *source = &region.pages[from], *target = &region.pages[to];

	target->copy = source->copy;
	target->has_copy = source->has_copy;
	target->is_lazy = source->is_lazy;
	target->present = source->present;
	target->soft_dirty = has_data(from) ? YES : MAYBE;
	note_zap(from);
	source->write_protected = NO;
}

/* It stops at the first page that it cannot move, and says how far it got. */
static void move_in(struct range range, int distance)
{
	struct range target = partner_of(&range, distance);
	struct uffdio_move request;
	long result;

	if (flags_in(target) & (SEALED | VAST))
		return;
	map_over(target);
	register_for_faults(target, UFFD_MISSING);
	request = (struct uffdio_move){ (uintptr_t)address_of(target.first), (uintptr_t)address_of(range.first),
					bytes_of(range), .mode = UFFDIO_MOVE_MODE_ALLOW_SRC_HOLES };
	begin_attempt();
	result = PLAIN(ioctl, UFFD_FD, UFFDIO_MOVE, &request);
	if (!end_attempt() && result != -EAGAIN && result != -EBUSY && result != -EINVAL && result != -EFAULT &&
	    !(result == -EEXIST && has(BACKGROUND)))
		required(result, "UFFDIO_MOVE");
	for_each_page(i, range)
		if (address_of(i) - address_of(range.first) < request.move)
			note_move(i, target.first + i - range.first);
}

#define SERVED .never = DISK | DROPPABLE | FULL_POOL
#define FILLS SERVED | RACERS
const struct operation uffd_operations[] = {
	{ "uffd-mode", reopen, { "sigbus", "thread", "events", "async", "closed" }, .needs = HAS_UFFD,
	  .never = DISK | DROPPABLE, .takes_no_range = true, .weight = 2 },
	{ "uffd-missing", register_missing, .needs = HAS_UFFD, SERVED, .avoids = GAPS, .weight = 2 },
	{ "uffd-minor", register_minor, .needs = HAS_UFFD_MINOR, SERVED, .avoids = GAPS, .weight = 2 },
	{ "uffd-unregister", unregister, .needs = HAS_UFFD, .never = DROPPABLE, .avoids = GAPS, .weight = 1 },
	{ "uffd-copy", copy_in, { "rw", "wp" }, .needs = HAS_UFFD, FILLS, .avoids = GAPS | GUARDED, .weight = 2 },
	{ "uffd-zero", zero_in, .needs = HAS_UFFD, FILLS | HUGETLB | HAS_FILE, .avoids = GAPS | GUARDED,
	  .weight = 1 },
	{ "uffd-continue", continue_in, { "rw", "wp" }, .needs = HAS_UFFD_MINOR, FILLS, .avoids = GAPS | GUARDED,
	  .weight = 2 },
	{ "uffd-poison", poison_in, .needs = HAS_UFFD_POISON, FILLS, .avoids = GAPS | GUARDED, .weight = 1 },
	{ "uffd-move", move_in, { "near", "far" }, .needs = HAS_UFFD_MOVE | ANONYMOUS, FILLS | STACK,
	  .avoids = GAPS | VAST, .weight = 4 },
	{ 0 },
};
