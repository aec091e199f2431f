/* Reads and writes: the right data, the right signal and the right number of faults. */
#include <sys/uio.h>
#include "model.h"

#define MAX_RUN 16 /* pages in one operation */
#define REFUSED SIGSYS /* stands for EFAULT */

/* The model's two words; the racers have the ones between. */
#define head_of(page) address_of(page)
#define tail_of(page) (address_of((page) + 1) - sizeof(uint64_t))

static int through_kernel(char *address, uint64_t *value, bool write, enum route route)
{
	struct iovec ours = { value, sizeof(*value) }, theirs = { address, sizeof(*value) };
	ssize_t done;

	if (route == BY_GUP) {
		done = (write ? process_vm_writev : process_vm_readv)(getpid(), &ours, 1, &theirs, 1, 0);
	} else {
		int ends[2];

		must(pipe(ends));
		done = writev(ends[1], write ? &ours : &theirs, 1);
		if (done > 0)
			done = readv(ends[0], write ? &theirs : &ours, 1);
		close(ends[0]);
		close(ends[1]);
	}
	check(done > 0 || errno == EFAULT, "an access by the kernel failed: %s", strerror(errno));
	return done > 0 ? 0 : REFUSED;
}

static int access_word(long page, char *address, uint64_t *value, bool write, enum route route)
{
	/* Only a fault grows a stack. */
	if (route == BY_CPU || region.pages[page].flags & GROWS)
		return write ? try_write(address, *value) : try_read(address, value);
	return through_kernel(address, value, write, route);
}

/* False if the access was refused, as it had to be */
static bool judge_signal(long i, bool write, int signal)
{
	const struct page *page = &region.pages[i];
	int expected = page->flags & (write ? UNWRITABLE : UNREADABLE) ? SIGSEGV :
		       write && page->write_protected != NO ? SIGBUS : 0;

	if (expected == SIGBUS && page->write_protected == MAYBE && !signal)
		return true;
	check(signal == expected || (signal == REFUSED && expected),
	      "a %s of page %ld gave %s, expected %s", write ? "write" : "read", i,
	      signal == REFUSED ? "EFAULT" : signal_name(signal), signal_name(expected));
	return !signal;
}

void judge_value(long i, const char *which, uint64_t value)
{
	struct page *page = &region.pages[i];

	if (page->is_lazy && !value)
		page->has_copy = page->is_lazy = false;
	check(value == expected_value(i), "the %s word of page %ld holds %#lx, expected %#lx",
	      which, i, value, expected_value(i));
}

struct faults {
	long all, major;
};

static struct faults count_faults(void)
{
	return has(RACING) ? (struct faults){ 0 } :
			     (struct faults){ thread_faults(false), thread_faults(true) };
}

/* Evicted to swap, and not waiting in the swap cache */
static bool is_swapped_out(long page)
{
	unsigned char resident;
	uint64_t entry;

	if (has(RACING | HUGETLB) || region.pages[page].present != MAYBE ||
	    !region.pages[page].has_copy || region.pages[page].is_lazy || !has(ANONYMOUS))
		return false;
	read_pagemap(address_of(page), page_size, 1, &entry);
	return entry & PAGEMAP_SWAPPED && !mincore(address_of(page), page_size, &resident) &&
	       !(resident & 1);
}

/* The first access to a page, with the faults that it must and must not take */
static int first_access(long page, uint64_t *value, bool write, enum route route)
{
	bool absent = region.pages[page].present == NO, swapped = is_swapped_out(page);
	struct faults before = count_faults(), after;
	int signal = access_word(page, head_of(page), value, write, route);

	after = count_faults();
	if (signal || has(RACING) || route != BY_CPU)
		return signal;
	check(!absent || after.all > before.all, "absent page %ld took no fault", page);
	check(!swapped || after.major > before.major, "swapped page %ld took no major fault", page);
	check(!absent || !has(ANONYMOUS) || after.major == before.major,
	      "the first touch of page %ld was a major fault", page);
	return 0;
}

/* Compaction may take the page away once, but not again and again. */
static void check_settled(long page, uint64_t value)
{
	for (int tries = 0; !has(RACING); tries++) {
		long before = thread_faults(false);

		word_at(head_of(page)) = value;
		if (thread_faults(false) == before)
			return;
		check(tries < 5, "page %ld faults on every write", page);
	}
}

void read_page(long page, enum route route)
{
	uint64_t value;

	if (!judge_signal(page, false, first_access(page, &value, false, route)))
		return;
	judge_value(page, "first", value);
	judge_signal(page, false, access_word(page, tail_of(page), &value, false, route));
	judge_value(page, "last", value);
	note_fault(page);
	if (route == BY_GUP) /* pinning unshares */
		note_copies();
}

/* A write that uffd-wp refuses may have mapped the page first, or even copied it. */
static void observe_refused_write(long i)
{
	struct page *page = &region.pages[i];
	uint64_t entry;

	read_pagemap(address_of(i), page_size, 1, &entry);
	doubt_clean();
	if (!(entry & PAGEMAP_PRESENT))
		return;
	note_fault(i);
	if (has(PRIVATE) && has(SHMEM) && !(entry & PAGEMAP_FILE) && !page->has_copy) {
		page->value = expected_value(i);
		page->has_copy = true;
	}
}

void write_page(long i, enum route route)
{
	struct page *page = &region.pages[i];
	bool is_new = page->present == NO && has(ANONYMOUS) && !has(RACING | THP | MTHP);
	uint64_t value = ++region.next_value << 1 | region.is_child, rest;

	if (!judge_signal(i, true, first_access(i, &value, true, route))) {
		if (!(page->flags & UNWRITABLE))
			observe_refused_write(i);
		return;
	}
	page->write_protected = NO;
	/* Whatever the fault did, the rest of the page must have come along. */
	judge_signal(i, false, try_read(tail_of(i), &rest));
	judge_value(i, "last", rest);
	judge_signal(i, true, access_word(i, tail_of(i), &value, true, route));
	note_write(i, value);
	check_settled(i, value);
	if (is_new && page->bound_node >= 0)
		check(node_of(head_of(i)) == page->bound_node || node_of(head_of(i)) < 0,
		      "page %ld is bound to node %d, but came from node %d", i, page->bound_node,
		      node_of(head_of(i)));
}

void read_everything(void)
{
	for_each_page(i, WHOLE_REGION)
		if (expected_value(i) || (i >= region.first_hot && i < region.first_hot + HOT_PAGES))
			read_page(i, BY_CPU);
}

static struct range bounded(struct range range)
{
	long spare = MAX(0, range.count - MAX_RUN);

	return (struct range){ range.first + spare / 2, range.count - spare };
}

static void read_range(struct range range, int route)
{
	range = bounded(range);
	for_each_page(i, range)
		read_page(i, route);
}

static void write_range(struct range range, int route)
{
	range = bounded(range);
	for_each_page(i, range)
		write_page(i, route);
}

static void write_file(struct range range, int unused)
{
	(void)unused;
	range = bounded(range);
	for_each_page(i, range) {
		uint64_t value = region.backing[i].value = ++region.next_value << 1;

		must(pwrite(region.fd, &value, sizeof(value), i * page_size));
		must(pwrite(region.fd, &value, sizeof(value), (i + 1) * page_size - sizeof(value)));
	}
}

const struct operation access_operations[] = {
	{ "read", read_range, .weight = 4 },
	{ "write", write_range, .weight = 10 },
	{ "read-by", read_range, { "cpu", "syscall", "gup" }, .weight = 1 },
	{ "write-by", write_range, { "cpu", "syscall", "gup" }, .weight = 2 },
	{ "pwrite", write_file, .never = ANONYMOUS | HUGETLB | RACING_COPIES, .weight = 2 },
	{ 0 },
};
