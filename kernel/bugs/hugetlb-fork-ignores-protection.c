// SPDX-License-Identifier: GPL-2.0
/* Needs CONFIG_GUP_TEST and two huge pages. See hugetlb-fork-ignores-protection.txt. */
#include <err.h>
#include <fcntl.h>
#include <stdint.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#define PIN_LONGTERM_TEST_START _IOW('g', 7, uint64_t[3])

int main(void)
{
	int pins = open("/sys/kernel/debug/gup_test", O_RDWR), status;
	volatile char *page = mmap(NULL, 1, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS | MAP_HUGETLB, -1, 0);

	if (ioctl(pins, PIN_LONGTERM_TEST_START, (uint64_t[3]){ (uintptr_t)page, getpagesize() }))
		err(2, "pinning");
	if (!fork()) {
		*page = 1;
		_exit(0);
	}
	wait(&status);
	if (WIFSIGNALED(status))
		return 0;
	puts("FAIL: the child wrote to a read-only mapping");
	return 1;
}
