/* Each kind of fault that speculation promises to handle, and two things that it promises not to do. */
#include "speculation.h"

#define PAGES 256

static char *memory;
static atomic_long other_mappings;

static void idle(long unused)
{
	(void)unused;
	pause();
}

static void write_all(void)
{
	for (long page = 0; page < PAGES; page++)
		word_at(page_at(memory, page)) = page + 1;
}

static void read_all(bool written)
{
	for (long page = 0; page < PAGES; page++)
		check(word_at(page_at(memory, page)) == (written ? page + 1ul : 0),
		      "page %ld holds the wrong data", page);
}

static void read_zeroes(void)
{
	read_all(false);
}

static void read_back(void)
{
	read_all(true);
}

/* Leaves the page tables and the anon_vma, which speculation never makes. */
static void empty(void)
{
	write_all();
	for (long page = 0; page < PAGES; page++)
		must(madvise(page_at(memory, page), page_size, MADV_DONTNEED));
}

static void count(void (*touch)(void))
{
	long faults = thread_faults(false);

	begin_counting();
	touch();
	end_counting();
	metric("faults", thread_faults(false) - faults);
	metric("pages", PAGES);
}

static void first_touch(void)
{
	empty();
	count(write_all);
	read_back();
}

static void mlocked(void)
{
	empty();
	must(mlock2(memory, PAGES * page_size, MLOCK_ONFAULT));
	count(write_all);
	read_back();
}

static void zero_page(void)
{
	empty();
	count(read_zeroes);
}

static void copy_zero_page(void)
{
	empty();
	read_zeroes();
	count(write_all);
	read_back();
}

static void access_bits(void)
{
	long faults;

	write_all();
	check(write_text("/proc/self/clear_refs", "1"), "cannot clear the accessed bits");
	/* That leaves the TLB alone, and a change of protection does not. */
	must(mprotect(memory, PAGES * page_size, PROT_READ));
	faults = thread_faults(false);
	count(read_back);
	if (thread_faults(false) - faults < PAGES / 2)
		skip("this CPU sets the accessed bit itself");
}

static void reuse(void)
{
	pid_t child;

	write_all();
	if (!(child = fork_child()))
		_exit(0);
	wait_for(child);
	count(write_all);
	read_back();
}

static void invert_all(void)
{
	for (long page = 0; page < PAGES; page++)
		word_at(page_at(memory, page)) = ~word_at(page_at(memory, page));
}

static void copy_on_write(void)
{
	int done[2];
	pid_t child;
	char byte;

	write_all();
	must(pipe(done));
	if (!(child = fork_child())) {
		must(read(done[0], &byte, 1));
		read_back();
		_exit(0);
	}
	count(invert_all);
	must(write(done[1], "", 1));
	wait_for(child);
	invert_all();
	read_back();
}

static void read_until_hinted(void)
{
	long enough = thread_faults(false) + 4 * PAGES;

	for (double end = now() + 15; thread_faults(false) < enough && now() < end;)
		read_back();
}

static void numa_hint(void)
{
	write_all();
	count(read_until_hinted);
}

static void map_elsewhere(long unused)
{
	char *start = reserve(pmd_size(), pmd_size());

	(void)unused;
	run_on_cpu(1);
	for (; !stopping; other_mappings++) {
		map_at(start, page_size, PROT_RW, 0, -1);
		must(munmap(start, page_size));
	}
}

static void fault_for_a_while(void)
{
	other_mappings = 0;
	for (double end = now() + 0.5; now() < end;) {
		write_all();
		must(madvise(memory, PAGES * page_size, MADV_DONTNEED));
	}
	metric("other_mappings", other_mappings);
}

static void beside_mmap(void)
{
	empty();
	start_threads(1, map_elsewhere);
	count(fault_for_a_while);
}

void check_kind(const char *name)
{
	static const struct scenario kinds[] = {
		{ "first-touch", first_touch }, { "zero-page", zero_page },
		{ "copy-zero-page", copy_zero_page }, { "access", access_bits },
		{ "reuse", reuse }, { "cow", copy_on_write },
		{ "numa-hint", numa_hint }, { "beside-mmap", beside_mmap },
		{ "mlocked", mlocked }, { "single-threaded", first_touch },
	};

	memory = map_guarded(PAGES * page_size, MAP_PRIVATE, -1);
	madvise(memory, PAGES * page_size, MADV_NOHUGEPAGE);
	if (name && strcmp(name, "single-threaded"))
		start_threads(1, idle);
	run_on_cpu(0);
	run_scenario(name, kinds, ARRAY_SIZE(kinds));
}
