// SPDX-License-Identifier: GPL-2.0
/* Needs CONFIG_PROC_PAGE_MONITOR. See kpageflags-calls-all-ksm.txt. */
#include <err.h>
#include <fcntl.h>
#include <linux/kernel-page-flags.h>
#include <stdint.h>
#include <stdio.h>
#include <unistd.h>

static uint64_t entry_in(const char *path, uint64_t index)
{
	uint64_t entry;

	if (pread(open(path, O_RDONLY), &entry, 8, index * 8) != 8)
		err(2, "%s", path);
	return entry;
}

int main(void)
{
	volatile int on_stack = 0;
	uint64_t frame = entry_in("/proc/self/pagemap", (uintptr_t)&on_stack / getpagesize()) & ((1ull << 55) - 1);

	if (!(entry_in("/proc/kpageflags", frame) >> KPF_KSM & 1))
		return 0;
	puts("FAIL: a page of the stack has KPF_KSM");
	return 1;
}
