// SPDX-License-Identifier: GPL-2.0
/* Needs CONFIG_PAGE_TABLE_CHECK and nodes 0 and 1. See scan-protects-migrating-page.txt. */
#include <err.h>
#include <fcntl.h>
#include <linux/userfaultfd.h>
#include <pthread.h>
#include <stdint.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#define PAGES 64
#define WP_ASYNC (1 << 15)
#define SCAN _IOWR('f', 16, uint64_t[12])

static char *start;

static void *migrate(void *unused)
{
	int targets[PAGES], status[PAGES];
	void *pages[PAGES];

	for (int node = 0;; node = !node) {
		for (int n = 0; n < PAGES; n++) {
			pages[n] = start + n * getpagesize();
			targets[n] = node;
		}
		syscall(SYS_move_pages, 0, PAGES, pages, targets, status, 0);
	}
	return unused;
}

int main(void)
{
	int uffd = syscall(SYS_userfaultfd, 0), pagemap = open("/proc/self/pagemap", O_RDONLY);
	size_t bytes = PAGES * getpagesize();
	uintptr_t first = (uintptr_t)(start = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));

	if (ioctl(uffd, UFFDIO_API, &(struct uffdio_api){ UFFD_API, WP_ASYNC, 0 }) ||
	    ioctl(uffd, UFFDIO_REGISTER, &(struct uffdio_register){ { first, bytes }, UFFDIO_REGISTER_MODE_WP, 0 }))
		err(2, "userfaultfd");
	pthread_create(&(pthread_t){ 0 }, NULL, migrate, NULL);
	for (time_t end = time(NULL) + 5; time(NULL) < end;) {
		for (size_t at = 0; at < bytes; at += getpagesize())
			start[at]++;
		usleep(1000);
		ioctl(pagemap, SCAN, (uint64_t[12]){ 96, 1 /* PM_SCAN_WP_MATCHING */, first, first + bytes });
	}
	return 0;
}
