/*
 * The thread that serves userfaultfd. It resolves each fault as the kernel
 * would have, so that the data is as without it, and notes what it has heard.
 */
#include <poll.h>
#include <sched.h>
#include <sys/eventfd.h>
#include "operations.h"

#define EVENTS (UNMAP_EVENT | REMOVE_EVENT | REMAP_EVENT)

static pthread_t thread;
static int stop_fd = -1;
static atomic_bool is_reading;
static atomic_int forked_uffd, events;
/* In this step: what was heard of each page, and the events that may and must be heard */
static atomic_uint heard[MAX_PAGES];
static unsigned int allowed[MAX_PAGES], due[MAX_PAGES];

static void hear(uint64_t start, uint64_t end, enum message message)
{
	for_each_page(i, WHOLE_REGION)
		if ((uintptr_t)address_of(i) >= start && (uintptr_t)address_of(i) < end)
			heard[i] |= message;
}

/* If that fails the page has changed meanwhile, and the thread need only fault again. */
static void serve_fault(uint64_t address, uint64_t flags)
{
	struct uffdio_range range = { address - address % region.unit, region.unit };
	struct uffdio_copy copy = { range.start, (uintptr_t)ZEROS, .len = range.len };
	enum message message = flags & UFFD_PAGEFAULT_FLAG_WP ? WRITE_FAULT :
			       flags & UFFD_PAGEFAULT_FLAG_MINOR ? MINOR_FAULT : MISSING_FAULT;
	int error;

	hear(range.start, range.start + 1, message);
	if (message == WRITE_FAULT)
		error = ioctl(UFFD_FD, UFFDIO_WRITEPROTECT, &(struct uffdio_writeprotect){ .range = range });
	else if (message == MINOR_FAULT)
		error = ioctl(UFFD_FD, UFFDIO_CONTINUE, &(struct uffdio_continue){ .range = range });
	else if (!has(HUGETLB | HAS_FILE) && !(flags & UFFD_PAGEFAULT_FLAG_WRITE))
		error = ioctl(UFFD_FD, UFFDIO_ZEROPAGE, &(struct uffdio_zeropage){ .range = range }) &&
			ioctl(UFFD_FD, UFFDIO_COPY, &copy);
	else
		error = ioctl(UFFD_FD, UFFDIO_COPY, &copy);
	if (error && errno == EIO) { /* the file's page has a memory error */
		/* Poison cannot replace a marker. */
		ioctl(UFFD_FD, UFFDIO_WRITEPROTECT,
		      &(struct uffdio_writeprotect){ range, UFFDIO_WRITEPROTECT_MODE_DONTWAKE });
		error = ioctl(UFFD_FD, UFFDIO_POISON, &(struct uffdio_poison){ .range = range });
	}
	if (error)
		ioctl(UFFD_FD, UFFDIO_WAKE, &range);
}

static void serve(const struct uffd_msg *message)
{
	events += message->event != UFFD_EVENT_PAGEFAULT;
	if (message->event == UFFD_EVENT_PAGEFAULT)
		serve_fault(message->arg.pagefault.address, message->arg.pagefault.flags);
	else if (message->event == UFFD_EVENT_FORK)
		forked_uffd = message->arg.fork.ufd;
	else if (message->event == UFFD_EVENT_REMAP)
		hear(message->arg.remap.from, message->arg.remap.from + message->arg.remap.len, REMAP_EVENT);
	else
		hear(message->arg.remove.start, message->arg.remove.end,
		     message->event == UFFD_EVENT_UNMAP ? UNMAP_EVENT : REMOVE_EVENT);
}

static void *handle(void *unused)
{
	struct pollfd inputs[] = { { .fd = UFFD_FD, .events = POLLIN }, { .fd = stop_fd, .events = POLLIN } };
	struct uffd_msg message;

	while (poll(inputs, ARRAY_SIZE(inputs), -1) > 0 && !inputs[1].revents) {
		is_reading = true;
		if (read(UFFD_FD, &message, sizeof(message)) > 0)
			serve(&message);
		is_reading = false;
	}
	return unused;
}

void start_handler(void)
{
	trace("start_handler();");
	must(stop_fd = eventfd(0, 0));
	check(!pthread_create(&thread, NULL, handle, NULL), "cannot start the handler");
}

void stop_handler(void)
{
	if (stop_fd < 0)
		return;
	trace("stop_handler();");
	must(eventfd_write(stop_fd, 1));
	pthread_join(thread, NULL);
	close(stop_fd);
	stop_fd = -1;
}

/* A call that sends an event returns once the event is read, and that is before it is noted. */
void await_handler(void)
{
	for (long looks = 0; is_reading && !region.is_child; looks++)
		give_way(looks);
}

unsigned int messages_for(long page)
{
	await_handler();
	return heard[page];
}

/* The child's descriptor, if the last fork sent one, or 0 */
int take_forked_uffd(void)
{
	await_handler();
	return atomic_exchange(&forked_uffd, 0);
}

int event_count(void)
{
	return events;
}

void allow_event(struct range range, enum message event)
{
	for_each_page(i, range)
		allowed[i] |= event;
}

/* Before the call. An event names the call's whole range, if any of that is registered. */
void expect_event(struct range range, enum message event)
{
	allow_event(range, event);
	for_each_page(i, range)
		if (region.uffd_mode == WITH_EVENTS && flags_of(i) & REGISTERED)
			due[i] |= event;
}

static const char *event_name(unsigned int events)
{
	return events & UNMAP_EVENT ? "unmap" : events & REMOVE_EVENT ? "remove" : "remap";
}

static void note_faults(long i, unsigned int messages)
{
	struct page *page = &region.pages[i];
	unsigned int modes = (messages & MISSING_FAULT ? UFFD_MISSING : 0) |
			     (messages & MINOR_FAULT ? UFFD_MINOR : 0) | (messages & WRITE_FAULT ? UFFD_WP : 0);

	check(!(modes & ~page->flags), "the handler heard of a fault that page %ld is not registered for",
	      number_of(i));
	if (page->write_protected == YES)
		page->write_protected = MAYBE;
	if (content_of(i)->is_damaged)
		page->poisoned = MAYBE;
	page->may_be_copied = true;
	doubt_absence(ONE_PAGE(i));
	doubt_clean();
}

void audit_messages(void)
{
	await_handler();
	for_each_page(i, WHOLE_REGION) {
		unsigned int messages = heard[i] ? atomic_exchange(&heard[i], 0) : 0;
		unsigned int lost = due[i] & ~messages, spurious = messages & EVENTS & ~allowed[i];

		witness(lost || spurious, "events() == %d", event_count());
		check(!lost, "the handler heard no %s event for page %ld", event_name(lost), number_of(i));
		check(!spurious, "the handler heard a spurious %s event for page %ld", event_name(spurious),
		      number_of(i));
		if (messages & ~EVENTS && !has(BACKGROUND))
			note_faults(i, messages);
		allowed[i] = due[i] = 0;
	}
}
