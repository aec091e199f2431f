// SPDX-License-Identifier: GPL-2.0
/* Run it in a directory on ext4. See mlock-uffd-wp-fault-loop.txt. */
#include <err.h>
#include <fcntl.h>
#include <linux/userfaultfd.h>
#include <signal.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#define WP_ASYNC (1 << 15)

static void on_alarm(int signal)
{
	(void)signal;
	dprintf(STDOUT_FILENO, "FAIL: the read never ends\n");
	_exit(1);
}

int main(void)
{
	int file = open(".", O_TMPFILE | O_RDWR, 0600), uffd = syscall(SYS_userfaultfd, 0);
	size_t size = getpagesize();
	volatile char *page = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
	struct uffdio_range range = { (unsigned long)page, size };

	if (ftruncate(file, size) || ioctl(uffd, UFFDIO_API, &(struct uffdio_api){ UFFD_API, WP_ASYNC, 0 }) ||
	    ioctl(uffd, UFFDIO_REGISTER, &(struct uffdio_register){ range, UFFDIO_REGISTER_MODE_WP, 0 }) ||
	    ioctl(uffd, UFFDIO_WRITEPROTECT, &(struct uffdio_writeprotect){ range, UFFDIO_WRITEPROTECT_MODE_WP }) ||
	    mlock2((void *)page, size, MLOCK_ONFAULT))
		err(2, "setting up");
	signal(SIGALRM, on_alarm);
	alarm(3);
	return *page;
}
