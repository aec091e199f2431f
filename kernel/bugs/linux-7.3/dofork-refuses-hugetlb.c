// SPDX-License-Identifier: GPL-2.0
/* Needs one huge page of 2 MiB. See dofork-refuses-hugetlb.txt. */
#include <err.h>
#include <stdio.h>
#include <sys/mman.h>

int main(void)
{
	size_t size = 2 << 20;
	char *page = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS | MAP_HUGETLB, -1, 0);

	if (page == MAP_FAILED || madvise(page, size, MADV_DONTFORK))
		err(2, "mmap or MADV_DONTFORK");
	if (!madvise(page, size, MADV_DOFORK))
		return 0;
	printf("FAIL: MADV_DOFORK: %m\n");
	return 1;
}
