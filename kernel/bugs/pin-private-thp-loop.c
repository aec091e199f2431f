// SPDX-License-Identifier: GPL-2.0
/* Needs CONFIG_GUP_TEST, and shmem_enabled=advise. See pin-private-thp-loop.txt. */
#include <err.h>
#include <fcntl.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#define SIZE (2ul << 20)

struct pin_longterm_test {
	uint64_t addr, size;
	uint32_t flags;
};

int main(void)
{
	int file = memfd_create("thp", 0), gup = open("/sys/kernel/debug/gup_test", O_RDWR), status;
	char *area = mmap((void *)(1ul << 36), SIZE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_FIXED, file, 0);
	struct pin_longterm_test for_reading = { (uintptr_t)area, getpagesize(), 0 };

	if (gup < 0 || ftruncate(file, SIZE) || madvise(area, SIZE, MADV_HUGEPAGE))
		err(2, "setting up");
	if (!fork()) {
		alarm(3);
		_exit(ioctl(gup, _IOW('g', 7, for_reading), &for_reading)); /* PIN_LONGTERM_TEST_START */
	}
	wait(&status);
	if (WIFSIGNALED(status))
		puts("FAIL: the pin never ends");
	return !!status;
}
