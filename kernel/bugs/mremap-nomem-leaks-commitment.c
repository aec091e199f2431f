// SPDX-License-Identifier: GPL-2.0
/* Needs CONFIG_FAILSLAB, with ignore-gfp-wait=N. See mremap-nomem-leaks-commitment.txt. */
#include <err.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define PART (8l << 20)

static long committed_kb(void)
{
	char text[8192] = "";
	int fd = open("/proc/meminfo", O_RDONLY);

	if (read(fd, text, sizeof(text) - 1) < 0)
		err(2, "meminfo");
	close(fd);
	return atol(strstr(text, "Committed_AS:") + strlen("Committed_AS:"));
}

int main(void)
{
	int fail_nth = open("/proc/thread-self/fail-nth", O_WRONLY);
	char *from = (char *)(1ul << 36), *to = from + 4 * PART;

	for (int nth = 1; nth < 30; nth++) {
		long before = committed_kb();

		mmap(from, 3 * PART, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0);
		if (dprintf(fail_nth, "%d", nth) < 0)
			err(2, "fail-nth");
		mremap(from + PART, PART, PART, MREMAP_MAYMOVE | MREMAP_FIXED, to);
		dprintf(fail_nth, "0");
		munmap(from, 5 * PART);
		if (labs(committed_kb() - before) >= PART / 1024) {
			printf("FAIL: Committed_AS has changed by %ld kB\n", committed_kb() - before);
			return 1;
		}
	}
	return 0;
}
