// SPDX-License-Identifier: GPL-2.0
/* Needs two nodes and two CPUs. See migration-hides-soft-dirty.txt. */
#include <err.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#define PAGEMAP_SOFT_DIRTY (1ull << 55)
#define PAGES 256 /* which migrate as one batch */
#define TRIES 2000

static void *pages[PAGES];

static void *migrate(void *unused)
{
	for (int node = 0, nodes[PAGES], status[PAGES];; node = !node) {
		for (int i = 0; i < PAGES; i++)
			nodes[i] = node;
		syscall(SYS_move_pages, 0, PAGES, pages, nodes, status, 0);
	}
	return unused;
}

int main(void)
{
	int refs = open("/proc/self/clear_refs", O_WRONLY), pagemap = open("/proc/self/pagemap", O_RDONLY);
	size_t size = getpagesize();
	char *area = mmap(NULL, PAGES * size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);
	pthread_t thread;
	uint64_t entry;

	for (int i = 0; i < PAGES; i++)
		pages[i] = area + i * size;
	pthread_create(&thread, NULL, migrate, NULL);
	for (int try = 1; try <= TRIES; try++) {
		usleep(1000);
		if (write(refs, "4", 1) != 1)
			err(2, "clear_refs");
		*(volatile char *)area = 1;
		if (pread(pagemap, &entry, sizeof(entry), (uintptr_t)area / size * sizeof(entry)) < 0)
			err(2, "pagemap");
		if (!(entry & PAGEMAP_SOFT_DIRTY)) {
			printf("FAIL: write %d has not made the page soft-dirty\n", try);
			return 1;
		}
	}
	return 0;
}
