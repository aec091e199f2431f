// SPDX-License-Identifier: GPL-2.0
/* Needs arm64 and CONFIG_DEBUG_VM. The kernel warns. See arm64-wp-async-warning.txt. */
#include <err.h>
#include <linux/userfaultfd.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#define WP_ASYNC (1 << 15)

int main(void)
{
	size_t size = getpagesize();
	volatile char *page = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	struct uffdio_range range = { (unsigned long)page, size };
	int uffd = syscall(SYS_userfaultfd, 0);

	*page = 1;
	if (ioctl(uffd, UFFDIO_API, &(struct uffdio_api){ UFFD_API, WP_ASYNC, 0 }) ||
	    ioctl(uffd, UFFDIO_REGISTER, &(struct uffdio_register){ range, UFFDIO_REGISTER_MODE_WP, 0 }) ||
	    ioctl(uffd, UFFDIO_WRITEPROTECT, &(struct uffdio_writeprotect){ range, UFFDIO_WRITEPROTECT_MODE_WP }) ||
	    madvise((void *)page, size, MADV_COLD))
		err(2, "setting up");
	*page = 2;
	return 0;
}
