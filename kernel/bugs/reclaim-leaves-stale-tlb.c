// SPDX-License-Identifier: GPL-2.0
/* Needs three CPUs and swap on a RAM disk. See reclaim-leaves-stale-tlb.txt. */
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

#define PAGES 30

static atomic_long *word; /* in the page that reclaim takes first */
static atomic_long written;

static void *read_on(void *unused)
{
	for (;;) {
		long least = written, found = *word;

		if (found < least) {
			dprintf(STDOUT_FILENO, "FAIL: read %ld after %ld was written\n", found, least);
			_exit(1);
		}
#ifdef __x86_64__
		__builtin_ia32_pause(); /* an emulator then runs the other CPUs */
#endif
	}
	return unused;
}

static void *write_once_gone(void *unused)
{
	for (unsigned char resident;; usleep(50))
		if (!mincore((void *)word, 1, &resident) && !(resident & 1))
			written = ++*word;
	return unused;
}

int main(void)
{
	size_t size = getpagesize(), bytes = PAGES * size;
	volatile char *start = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);

	word = (atomic_long *)start;
	pthread_create(&(pthread_t){ 0 }, NULL, read_on, NULL);
	pthread_create(&(pthread_t){ 0 }, NULL, write_once_gone, NULL);
	for (time_t end = time(NULL) + 10; time(NULL) < end;) {
		/* Dirty pages behind clean PTEs */
		for (size_t at = 64; at < bytes; at += size)
			start[at] = 1;
		madvise((void *)start, bytes, MADV_DONTNEED);
		for (size_t at = 64; at < bytes; at += size)
			(void)start[at];
		madvise((void *)start, bytes, 21 /* MADV_PAGEOUT */);
	}
	return 0;
}
