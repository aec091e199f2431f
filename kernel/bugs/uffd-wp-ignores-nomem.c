// SPDX-License-Identifier: GPL-2.0
/* Needs CONFIG_FAIL_PAGE_ALLOC, set as in bugs.yaml. See uffd-wp-ignores-nomem.txt. */
#include <err.h>
#include <fcntl.h>
#include <linux/userfaultfd.h>
#include <stdint.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#define WP_UNPOPULATED (1 << 13)

int main(void)
{
	int fail_nth = open("/proc/thread-self/fail-nth", O_WRONLY), uffd = syscall(SYS_userfaultfd, 0);
	int pagemap = open("/proc/self/pagemap", O_RDONLY), size = getpagesize();

	if (fail_nth < 0 || ioctl(uffd, UFFDIO_API, &(struct uffdio_api){ UFFD_API, WP_UNPOPULATED, 0 }))
		err(2, "setting up");
	for (long nth = 1; nth < 10; nth++) {
		/* Across the edge of a PUD */
		struct uffdio_range range = { ((64 + 2 * nth) << 30) - 16 * size, 32 * size };
		uint64_t entry = 0;
		int error;

		mmap((void *)range.start, range.len, PROT_READ | PROT_WRITE,
		     MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0);
		ioctl(uffd, UFFDIO_REGISTER, &(struct uffdio_register){ range, UFFDIO_REGISTER_MODE_WP, 0 });
		dprintf(fail_nth, "%ld", nth);
		error = ioctl(uffd, UFFDIO_WRITEPROTECT,
			      &(struct uffdio_writeprotect){ range, UFFDIO_WRITEPROTECT_MODE_WP });
		dprintf(fail_nth, "0");
		if (!error && pread(pagemap, &entry, 8, range.start / size * 8) == 8 && !(entry >> 57 & 1)) {
			puts("FAIL: UFFDIO_WRITEPROTECT succeeded, and the first page is not protected");
			return 1;
		}
	}
	return 0;
}
