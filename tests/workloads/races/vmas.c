/* Operations that change VMAs. */
#include <linux/mempolicy.h>
#include <sys/syscall.h>
#include "model.h"

#define MAX_VMAS 128

enum { TO_RW, TO_R, TO_NONE };
enum { OFF, ON };

static void protect(struct range range, int choice)
{
	static const int protections[] = { PROT_RW, PROT_READ, PROT_NONE };
	static const unsigned int flags[] = { 0, UNWRITABLE, UNWRITABLE | UNREADABLE };

	set_flags(range, flags[choice], UNWRITABLE | UNREADABLE);
	begin_access_change(range);
	must(mprotect(address_of(range.first), bytes_of(range), protections[choice]));
	end_access_change(range);
	note_split();
}

static void protect_briefly(struct range range, int choice)
{
	protect(range, TO_R + choice);
	protect(range, TO_RW);
}

static void unmap(struct range range, int unused)
{
	(void)unused;
	set_flags(range, UNMAPPED | UNREADABLE | UNWRITABLE | UNREGISTERED, ~0u);
	begin_access_change(range);
	if (has(PRIVATE))
		begin_wipe(range);
	must(munmap(address_of(range.first), bytes_of(range)));
	if (has(PRIVATE))
		end_wipe(range);
	for_each_page(i, range) {
		note_zap(i);
		region.pages[i].write_protected = NO;
		if (has(PRIVATE))
			region.backing[i].reserved = NO;
	}
	note_split();
	end_access_change(range);
}

/* MAP_FIXED replaces at once: a racer must never find a hole. */
static void map_over(struct range range, int unused)
{
	(void)unused;
	set_flags(range, 0, UNREADABLE | UNWRITABLE);
	for_each_page(i, range)
		region.pages[i].write_protected = NO;
	begin_access_change(range);
	if (has(PRIVATE))
		begin_wipe(range);
	map_range(range);
	if (has(PRIVATE))
		end_wipe(range);
	end_access_change(range);
	doubt_clean();
	note_split();
}

static int list_vmas(char *starts[], char *ends[])
{
	static char maps[1 << 16];
	char *rest = maps, *line;
	int count = 0;

	check(read_text("/proc/self/maps", maps, sizeof(maps)), "cannot read /proc/self/maps");
	while ((line = strsep(&rest, "\n")) && count < MAX_VMAS) {
		starts[count] = (char *)strtoul(line, &line, 16);
		ends[count] = (char *)strtoul(line + 1, NULL, 16);
		count += starts[count] >= region.base && ends[count] <= address_of(region.count);
	}
	return count;
}

static void move(struct range range, int place)
{
	char *target = region.places[place], *starts[MAX_VMAS], *ends[MAX_VMAS];

	if (target == region.base)
		return;
	/* mremap drops the registration, and kernels differ on what that does to the bits. */
	unregister_everything();
	set_flags(range, MOVING, 0);
	begin_access_change(range);
	for (int i = list_vmas(starts, ends) - 1; i >= 0; i--) {
		size_t bytes = ends[i] - starts[i];

		check(mremap(starts[i], bytes, bytes, MREMAP_MAYMOVE | MREMAP_FIXED,
			     target + (starts[i] - region.base)) != MAP_FAILED,
		      "mremap failed: %s", strerror(errno));
	}
	region.base = target;
	set_flags(range, 0, MOVING);
	end_access_change(range);
	doubt_clean();
	note_split();
}

/* The pages move out and the VMA stays, without its anon_vma if all of it was emptied. */
static void move_pages_out(struct range range, int unused)
{
	char *starts[MAX_VMAS], *ends[MAX_VMAS];

	(void)unused;
	for (int i = list_vmas(starts, ends) - 1; i >= 0; i--)
		if (ends[i] > address_of(range.first))
			range.count = MIN(range.count, (ends[i] - address_of(range.first)) / (long)page_size);
	begin_wipe(range);
	check(mremap(address_of(range.first), bytes_of(range), bytes_of(range),
		     MREMAP_MAYMOVE | MREMAP_FIXED | MREMAP_DONTUNMAP, region.attic) != MAP_FAILED,
	      "mremap failed: %s", strerror(errno));
	end_wipe(range);
	for_each_page(i, range) {
		if (expected_value(i))
			judge_value(i, "moved", word_at(region.attic + (i - range.first) * page_size));
		note_zap(i);
	}
	doubt_clean();
}

/* Afterwards the next touch has to grow the stack again. */
static void cut_stack(struct range range, int unused)
{
	(void)unused;
	range.count = region.count / 2;
	begin_wipe(range);
	must(munmap(address_of(0), bytes_of(range)));
	end_wipe(range);
	for_each_page(i, range)
		note_zap(i);
}

static void set_advice(struct range range, int advice, unsigned int flag, int choice)
{
	advise(range, advice);
	set_flags(range, choice == ON ? flag : 0, flag);
	note_split();
}

static void dont_fork(struct range range, int choice)
{
	set_advice(range, choice == ON ? MADV_DONTFORK : MADV_DOFORK, DONT_FORK, choice);
}

static void wipe_on_fork(struct range range, int choice)
{
	set_advice(range, choice == ON ? MADV_WIPEONFORK : MADV_KEEPONFORK, WIPE_ON_FORK, choice);
}

static void split_and_merge(struct range range, int unused)
{
	(void)unused;
	set_advice(range, MADV_RANDOM, 0, ON);
	set_advice(range, MADV_NORMAL, 0, OFF);
}

static void lock(struct range range, int choice)
{
	must(choice == ON ? syscall(SYS_mlock2, address_of(range.first), bytes_of(range), MLOCK_ONFAULT) :
			    munlock(address_of(range.first), bytes_of(range)));
	set_flags(range, choice == ON ? LOCKED : 0, LOCKED);
	note_split();
}

/* Binding hugetlb memory could rightly end in SIGBUS, so that only gets a preference. */
static void bind(struct range range, int choice)
{
	int mode = !choice ? MPOL_DEFAULT : has(HUGETLB) ? MPOL_PREFERRED : MPOL_BIND;

	must(set_policy(address_of(range.first), bytes_of(range), mode, choice - 1, 0));
	for_each_page(i, range)
		region.pages[i].bound_node = choice - 1;
	note_split();
}

/* With MPOL_MF_STRICT, success is a promise that every page has moved. */
static void bind_and_move(struct range range, int node)
{
	long result = set_policy(address_of(range.first), bytes_of(range),
				 has(HUGETLB) ? MPOL_PREFERRED : MPOL_BIND, node,
				 MPOL_MF_MOVE_ALL | MPOL_MF_STRICT);

	check(!result || errno == EIO, "mbind failed: %s", strerror(errno));
	note_copies();
	note_split();
	for_each_page(i, range) {
		/* Kernels differ on whether a failure leaves the new policy in place. */
		region.pages[i].bound_node = result ? -1 : node;
		if (!result && region.pages[i].present == YES && i < range.first + 4)
			region.pages[i].node = node;
	}
}

const struct operation vma_operations[] = {
	{ "mprotect", protect, { "rw", "r", "none" }, .avoids = GAPS, .weight = 2 },
	{ "mprotect-and-back", protect_briefly, { "r", "none" }, .avoids = GAPS, .weight = 4 },
	{ "munmap", unmap, .never = STACK | FULL_POOL, .weight = 1 },
	{ "mmap-fixed", map_over, .never = STACK | FULL_POOL, .weight = 2 },
	{ "mremap", move, { "home", "aligned", "off-by-3", "off-by-9" }, .never = STACK,
	  .takes_no_range = true, .weight = 2 },
	{ "mremap-dontunmap", move_pages_out, .needs = ANONYMOUS, .never = STACK,
	  .avoids = GAPS | UNREADABLE | LOCKED | REGISTERED, .weight = 1 },
	{ "cut-stack", cut_stack, .needs = STACK, .takes_no_range = true, .weight = 3 },
	{ "dontfork", dont_fork, { "off", "on" }, .avoids = GAPS, .weight = 1 },
	{ "wipeonfork", wipe_on_fork, { "off", "on" }, .needs = ANONYMOUS, .avoids = GAPS,
	  .weight = 1 },
	{ "split-and-merge", split_and_merge, .avoids = GAPS, .weight = 1 },
	{ "mlock", lock, { "off", "on" }, .never = HUGETLB, .avoids = GAPS | UNREADABLE,
	  .weight = 1 },
	{ "mbind", bind, { "default", "node0", "node1" }, .needs = HAS_NODES, .avoids = GAPS,
	  .weight = 2 },
	{ "mbind-move", bind_and_move, { "node0", "node1" }, .needs = HAS_NODES, .avoids = GAPS,
	  .weight = 1 },
	{ 0 },
};
