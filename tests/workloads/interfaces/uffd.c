/* A thread that waits in a userfault must be woken by whatever ends the wait. */
#include <linux/userfaultfd.h>
#include <sys/ioctl.h>
#include <sys/wait.h>
#include "interfaces.h"

enum ending { COPY, COPY_THEN_WAKE, UNREGISTER, CLOSE, KILL, ENDINGS };

static char *target;
static uint64_t found;

static void read_target(long unused)
{
	(void)unused;
	found = word_at(target);
}

/* A thread that is never woken makes the case time out. */
static void wait_and_end(int flags, size_t size, enum ending ending)
{
	struct uffdio_range range = { (uintptr_t)(target = map_guarded(size, flags, -1)), size };
	char *source = new_pages(size / page_size);
	int uffd = syscall(SYS_userfaultfd, 0);
	struct uffd_msg message;
	struct crew *reader;

	must(ioctl(uffd, UFFDIO_API, &(struct uffdio_api){ .api = UFFD_API }));
	must(ioctl(uffd, UFFDIO_REGISTER, &(struct uffdio_register){ range, .mode = UFFDIO_REGISTER_MODE_MISSING }));
	fill(source, 1);
	reader = start_threads(1, read_target);
	equal(read(uffd, &message, sizeof(message)), sizeof(message));
	equal(message.arg.pagefault.address, range.start);
	if (ending == KILL)
		kill(getpid(), SIGKILL);
	if (ending <= COPY_THEN_WAKE)
		must(ioctl(uffd, UFFDIO_COPY, &(struct uffdio_copy){ range.start, (uintptr_t)source, size,
			   .mode = ending == COPY ? 0 : UFFDIO_COPY_MODE_DONTWAKE }));
	if (ending == COPY_THEN_WAKE || ending == UNREGISTER)
		must(ioctl(uffd, ending == UNREGISTER ? UFFDIO_UNREGISTER : UFFDIO_WAKE, &range));
	if (ending == CLOSE)
		close(uffd);
	join_threads(reader);
	equal(found, ending <= COPY_THEN_WAKE);
}

void check_uffd_wakeups(void)
{
	static const int kinds[] = { MAP_PRIVATE, MAP_SHARED, MAP_PRIVATE | MAP_HUGETLB, MAP_SHARED | MAP_HUGETLB };

	for (size_t i = 0; i < ARRAY_SIZE(kinds); i++)
		for (enum ending ending = 0; ending < ENDINGS; ending++) {
			pid_t child = fork_child();

			if (!child) {
				wait_and_end(kinds[i], kinds[i] & MAP_HUGETLB ? huge_page_size() : page_size, ending);
				_exit(0);
			}
			if (ending == KILL)
				must(waitpid(child, NULL, 0));
			else
				wait_for(child);
		}
}
