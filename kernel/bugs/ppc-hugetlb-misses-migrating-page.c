// SPDX-License-Identifier: GPL-2.0
/* Needs two CPUs, and two nodes with huge pages. See ppc-hugetlb-misses-migrating-page.txt. */
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include <err.h>
#include <pthread.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

static void *migrate(void *page)
{
	for (int node = 0, status;; node = !node)
		syscall(SYS_move_pages, 0, 1, &page, &node, &status, 0);
	return NULL;
}

int main(void)
{
	struct stat huge;
	volatile char *page;
	int round = 0;

	if (fstat(memfd_create("size", MFD_HUGETLB), &huge))
		err(2, "memfd_create");
	page = mmap(NULL, huge.st_blksize, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_HUGETLB, -1, 0);
	if (page == MAP_FAILED)
		err(2, "mmap");
	pthread_create(&(pthread_t){ 0 }, NULL, migrate, (void *)page);
	for (time_t end = time(NULL) + 20; time(NULL) < end; round++) {
		*page = 1;
		for (volatile int wait = round * 37 % 10000; wait; wait--)
			;
		if (madvise((void *)page, huge.st_blksize, MADV_DONTNEED))
			err(2, "madvise");
		if (*page) {
			dprintf(STDOUT_FILENO, "FAIL: the page has kept its data after MADV_DONTNEED, in round %d\n", round);
			_exit(1);
		}
	}
	return 0;
}
