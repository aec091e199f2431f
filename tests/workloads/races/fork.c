/* Children: each has a copy of the model, and checks its memory against that. */
#include "model.h"

static int release_fd;

static void become_child(void)
{
	region.is_child = true;
	for_each_page(i, WHOLE_REGION) {
		struct page *page = &region.pages[i];

		if (page->flags & (DONT_FORK | WIPE_ON_FORK))
			page->has_copy = page->is_lazy = false;
		if (page->flags & DONT_FORK)
			page->flags |= UNMAPPED | UNREADABLE | UNWRITABLE;
		/* Without UFFD_FEATURE_EVENT_FORK a child inherits nothing of userfaultfd. */
		page->write_protected = NO;
		/* Page tables are copied only where a fault could not rebuild them. */
		page->present = page->soft_dirty = MAYBE;
		page->node = page->bound_node = -1;
	}
}

/* A hole in a stack would be grown into, not refused. */
static bool child_is_modelled(void)
{
	for_each_page(i, WHOLE_REGION)
		if (has(STACK) && region.pages[i].flags & DONT_FORK)
			return false;
	return true;
}

static void check_child_memory(void)
{
	audit_pages();
	read_everything();
}

static void fork_and_write(struct range range, int unused)
{
	pid_t child;

	(void)unused;
	if (!child_is_modelled())
		return;
	child = fork_child();
	if (!child) {
		become_child();
		check_child_memory();
		range.count = MIN(range.count, 4);
		for_each_page(i, range)
			write_page(i, BY_CPU);
		_exit(0);
	}
	wait_for(child);
}

/* This child shares the pages for a while, and must still see them as they were. */
static void fork_and_hold(struct range range, int unused)
{
	int ends[2];
	char byte;

	(void)range, (void)unused;
	reap_child();
	if (!child_is_modelled())
		return;
	must(pipe(ends));
	region.held_child = fork_child();
	if (!region.held_child) {
		close(ends[1]);
		if (read(ends[0], &byte, 1) == 1) {
			become_child();
			check_child_memory();
		}
		_exit(0);
	}
	close(ends[0]);
	release_fd = ends[1];
}

void reap_child(void)
{
	if (!region.held_child)
		return;
	must(write(release_fd, "", 1));
	close(release_fd);
	wait_for(region.held_child);
	region.held_child = 0;
}

static void reap(struct range range, int unused)
{
	(void)range, (void)unused;
	reap_child();
}

/* Copy-on-write needs pages that a full pool does not have. */
const struct operation fork_operations[] = {
	{ "fork-write", fork_and_write, .never = FULL_POOL, .weight = 2 },
	{ "fork-hold", fork_and_hold, .never = FULL_POOL, .takes_no_range = true, .weight = 2 },
	{ "reap", reap, .never = FULL_POOL, .takes_no_range = true, .weight = 1 },
	{ 0 },
};
