/* Each way to change a VMA under a fault, and what must hold afterwards. */
#include <fcntl.h>
#include <linux/mempolicy.h>
#include <linux/userfaultfd.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include "speculation.h"

#define AREA_BYTES (pages * page_size)
#define ELSEWHERE (area + PUD_BYTES)
#define SHARED_FROM 2 /* the first page that both threads write to */
#define FILE_STAMP 0xf11e
#define PAGEMAP_FRAME ((1ull << 55) - 1)
#define PAGE_IS_MLOCKED (1ull << 33) /* in /proc/kpageflags */
#define for_each_page(page) for (long page = 0; page < reached; page++)

static uint64_t at_return[MAX_PAGES], at_end[MAX_PAGES]; /* pagemap entries */

static uint64_t expected(long page)
{
	return accesses[page].wrote ? stamp(page) : 0;
}

static void check_data_at(char *start)
{
	for_each_page(page)
		check(word_at(page_at(start, page)) == expected(page),
		      "page %ld holds %#lx, expected %#lx", page, word_at(page_at(start, page)),
		      expected(page));
}

static void check_data(void)
{
	check_data_at(area);
}

static void check_nothing_mapped(void)
{
	read_pagemap(area, page_size, pages, at_end);
	for_each_page(page)
		check(!(at_end[page] & PAGEMAP_PRESENT), "page %ld outlived its mapping", page);
}

static void replace_by_hole(size_t bytes)
{
	must(munmap(area, bytes));
	map_at(area, bytes, PROT_NONE, 0, -1);
}

static void unmap(void)
{
	replace_by_hole(AREA_BYTES);
}

static void unmap_with_table(void)
{
	replace_by_hole(PUD_BYTES);
}

static int stamped_file;

static void make_file(void)
{
	if (stamped_file)
		return;
	stamped_file = memory_file(AREA_BYTES, 0);
	for (long page = 0; page < pages; page++)
		must(pwrite(stamped_file, &(uint64_t){ FILE_STAMP }, 8, page * page_size));
}

static void map_file_over(void)
{
	map_at(area, AREA_BYTES, PROT_READ, 0, stamped_file);
}

static void check_file_shows(void)
{
	for_each_page(page)
		check(word_at(page_at(area, page)) == FILE_STAMP, "page %ld hides the file", page);
}

static void protect(void)
{
	must(mprotect(area, AREA_BYTES, PROT_READ));
}

static void check_read_only(void)
{
	check_data();
	for_each_page(page)
		check(try_write(page_at(area, page), 1) == SIGSEGV, "page %ld is writable", page);
}

static void split_and_merge(void)
{
	must(madvise(page_at(area, 2), AREA_BYTES / 2, MADV_RANDOM));
	must(madvise(page_at(area, 2), AREA_BYTES / 2, MADV_NORMAL));
}

/* Migration finds a page's PTE by its mapping and index, so it shows whether those are right. */
static void check_reverse_map(void)
{
	if (node_count() > 1)
		check(!move_to_node(area, page_size, reached, 1), "a page's PTE was not found");
	check_data();
}

static void move(size_t bytes, int flags)
{
	check(mremap(area, bytes, bytes, MREMAP_MAYMOVE | MREMAP_FIXED | flags, ELSEWHERE) == ELSEWHERE,
	      "mremap: %s", strerror(errno));
	if (!flags)
		map_at(area, bytes, PROT_NONE, 0, -1);
}

static void move_ptes(void)
{
	move(AREA_BYTES, 0);
}

static void move_pmd(void)
{
	move(pmd_size(), 0);
}

static void widen_to_pud(void)
{
	must(mprotect(area, PUD_BYTES, PROT_RW));
}

static void move_pud(void)
{
	move(PUD_BYTES, 0);
}

static void move_and_keep(void)
{
	move(pmd_size(), MREMAP_DONTUNMAP);
}

static void check_moved(void)
{
	check_nothing_mapped();
	check_data_at(ELSEWHERE);
}

static void check_in_one_place(void)
{
	for_each_page(page)
		check(word_at(page_at(area, page)) + word_at(page_at(ELSEWHERE, page)) == expected(page),
		      "the write to page %ld is in both mappings or neither", page);
}

static pid_t child;
static int to_child[2];

/* The child learns afterwards which writes began once it was there. */
static void fork_witness(void)
{
	must(pipe(to_child));
	if ((child = fork_child()))
		return;
	check(read(to_child[0], accesses, ACCESSES_BYTES) == ACCESSES_BYTES, "short read");
	must(read(to_child[0], &reached, sizeof(reached)));
	for_each_page(page) {
		uint64_t value = word_at(page_at(area, page));

		check((!value && (accesses[page].ended != BEFORE || !accesses[page].wrote)) ||
		      (value == expected(page) && accesses[page].began != AFTER),
		      "the child finds %#lx in page %ld", value, page);
	}
	_exit(0);
}

static void check_with_witness(void)
{
	must(write(to_child[1], accesses, ACCESSES_BYTES));
	must(write(to_child[1], &reached, sizeof(reached)));
	wait_for(child);
	close(to_child[0]);
	close(to_child[1]);
	check_data();
}

/* Later writes then reuse or copy real pages. */
static void fill_and_fork(void)
{
	must(madvise(area, AREA_BYTES, MADV_POPULATE_WRITE));
	if (!(child = fork_child()))
		_exit(0);
	wait_for(child);
	word_at(area + pmd_size() - page_size) = 1; /* a collapse wants one writable PTE */
}

static void collapse(void)
{
	/* It may find a page busy, or no huge page. */
	check(!madvise(area, pmd_size(), MADV_COLLAPSE) || errno == EAGAIN || errno == ENOMEM,
	      "MADV_COLLAPSE: %s", strerror(errno));
}

static void discard(void)
{
	must(madvise(area, AREA_BYTES, MADV_DONTNEED));
}

static void check_discarded(void)
{
	for_each_page(page) {
		uint64_t value = word_at(page_at(area, page));

		check((!value && accesses[page].began != AFTER) ||
		      (value == expected(page) && accesses[page].ended != BEFORE),
		      "page %ld holds %#lx after MADV_DONTNEED", page, value);
	}
}

static int userfault;

static void open_userfault(void)
{
	struct uffdio_api api = { .api = UFFD_API, .features = UFFD_FEATURE_SIGBUS };

	if (userfault)
		return;
	must(userfault = syscall(SYS_userfaultfd, O_CLOEXEC));
	must(ioctl(userfault, UFFDIO_API, &api));
}

static void register_userfault(void)
{
	struct uffdio_register range = { { (uintptr_t)area, AREA_BYTES },
					 .mode = UFFDIO_REGISTER_MODE_MISSING };

	must(ioctl(userfault, UFFDIO_REGISTER, &range));
	read_pagemap(area, page_size, pages, at_return);
}

static bool came_later(long page)
{
	return at_end[page] & ~at_return[page] & PAGEMAP_PRESENT;
}

static void check_nothing_new(void)
{
	read_pagemap(area, page_size, pages, at_end);
	for_each_page(page)
		check(!came_later(page), "page %ld was filled behind userfaultfd's back", page);
}

static void bind_to_other_node(void)
{
	must(set_policy(area, AREA_BYTES, MPOL_BIND, 1, 0));
	read_pagemap(area, page_size, pages, at_return);
}

static void check_bound(void)
{
	read_pagemap(area, page_size, pages, at_end);
	for_each_page(page)
		check(!came_later(page) || !accesses[page].wrote || node_of(page_at(area, page)) == 1,
		      "page %ld ignored its policy", page);
	check_data();
}

static void lock_on_fault(void)
{
	must(syscall(SYS_mlock2, area, AREA_BYTES, MLOCK_ONFAULT));
}

static void check_locked(void)
{
	uint64_t flags;
	int fd;

	must(fd = open("/proc/kpageflags", O_RDONLY));
	read_pagemap(area, page_size, pages, at_end);
	for_each_page(page) {
		must(pread(fd, &flags, sizeof(flags), (at_end[page] & PAGEMAP_FRAME) * sizeof(flags)));
		check(!accesses[page].wrote || flags & PAGE_IS_MLOCKED, "page %ld is not locked", page);
	}
	close(fd);
	check_data();
}

static void write_same_pages(void)
{
	for (long page = SHARED_FROM; page < pages; page++)
		word_at(page_at(area, page) + 8) = ~stamp(page);
}

static void check_both_wrote(void)
{
	check_data();
	for (long page = SHARED_FROM; page < pages; page++)
		check(word_at(page_at(area, page) + 8) == ~stamp(page), "page %ld lost a write", page);
}

/*
 * The shared pages give way to a stack, which both threads grow; the suite sets
 * its gap to 0. Faults on the stack must be refused, and those beside it go on.
 */
static void make_stack(void)
{
	must(munmap(page_at(area, SHARED_FROM), AREA_BYTES - SHARED_FROM * page_size));
	map_at(page_at(area, pages - 1), page_size, PROT_RW, MAP_GROWSDOWN, -1);
}

static void grow_stack(void)
{
	for (long page = pages - 1; page >= SHARED_FROM; page--)
		word_at(page_at(area, page) + 8) = ~stamp(page);
}

const struct duel duels[] = {
	{ "munmap", unmap, check_nothing_mapped, .signal = SIGSEGV },
	{ "munmap-table", unmap_with_table, check_nothing_mapped, .signal = SIGSEGV },
	{ "map-fixed", map_file_over, check_file_shows, make_file, .signal = SIGSEGV },
	{ "mprotect", protect, check_read_only, .signal = SIGSEGV },
	{ "split-merge", split_and_merge, check_reverse_map, .signal = 0 },
	{ "mremap-pte", move_ptes, check_moved, .signal = SIGSEGV },
	{ "mremap-pmd", move_pmd, check_moved, .signal = SIGSEGV },
	{ "mremap-pud", move_pud, check_moved, widen_to_pud, .signal = SIGSEGV },
	{ "mremap-dontunmap", move_and_keep, check_in_one_place, .signal = 0 },
	{ "fork", fork_witness, check_with_witness, fill_and_fork, .signal = 0 },
	/* A new page is not on the LRU yet, and stops a collapse before it locks. */
	{ "collapse-read", collapse, check_data, .accesses = ONLY_READS },
	{ "collapse-reuse", collapse, check_data, fill_and_fork, .signal = 0 },
	{ "dontneed", discard, check_discarded, fill_and_fork, .accesses = READS_THEN_WRITES },
	{ "uffd", register_userfault, check_nothing_new, open_userfault, .signal = SIGBUS },
	{ "mbind", bind_to_other_node, check_bound, .signal = 0 },
	{ "mlock", lock_on_fault, check_locked, .signal = 0 },
	{ "same-pte", write_same_pages, check_both_wrote, .signal = 0 },
	{ "stack", grow_stack, check_both_wrote, make_stack, .abort = "spf_abort_vma_notsup" },
	{ 0 },
};
