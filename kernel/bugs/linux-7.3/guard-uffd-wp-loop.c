// SPDX-License-Identifier: GPL-2.0
/* See guard-uffd-wp-loop.txt. */
#include <err.h>
#include <linux/userfaultfd.h>
#include <signal.h>
#include <stdint.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#define GUARD_INSTALL 102

static void give_up(int signal)
{
	static const char text[] = "FAIL: MADV_GUARD_INSTALL does not return\n";

	_exit(signal && write(STDOUT_FILENO, text, sizeof(text) - 1));
}

int main(void)
{
	size_t size = getpagesize();
	char *page = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	struct uffdio_range range = { (uintptr_t)page, size };
	int uffd = syscall(SYS_userfaultfd, 0);

	if (ioctl(uffd, UFFDIO_API, &(struct uffdio_api){ UFFD_API, 0, 0 }) ||
	    ioctl(uffd, UFFDIO_REGISTER, &(struct uffdio_register){ range, UFFDIO_REGISTER_MODE_WP, 0 }) ||
	    ioctl(uffd, UFFDIO_WRITEPROTECT, &(struct uffdio_writeprotect){ range, UFFDIO_WRITEPROTECT_MODE_WP }))
		err(2, "userfaultfd");
	signal(SIGALRM, give_up);
	alarm(3);
	/* To refuse would be right too. */
	madvise(page, size, GUARD_INSTALL);
	return 0;
}
