// SPDX-License-Identifier: GPL-2.0
/* Needs CONFIG_TEST_HMM, CONFIG_PROVE_LOCKING and two huge pages. See hmm-hugetlb-lock-order.txt. */
#include <err.h>
#include <fcntl.h>
#include <stdint.h>
#include <sys/ioctl.h>
#include <sys/mman.h>

#define HMM_DMIRROR_READ _IOWR('H', 0, uint64_t[5])

static char *map_at(uintptr_t address)
{
	char *page = mmap((void *)address, 1, PROT_READ | PROT_WRITE,
			  MAP_SHARED | MAP_ANONYMOUS | MAP_HUGETLB | MAP_FIXED, -1, 0);

	if (page == MAP_FAILED)
		err(2, "mmap");
	return page;
}

int main(void)
{
	static char buffer[1 << 16];
	int device = open("/dev/hmm_dmirror0", O_RDWR);
	/* Far apart, so that the second has no page table */
	volatile char *touched = map_at(64ul << 30), *untouched = map_at(128ul << 30);
	uint64_t request[5] = { (uintptr_t)untouched, (uintptr_t)buffer, 1 };

	*touched = 1; /* lockdep learns the usual order */
	if (ioctl(device, HMM_DMIRROR_READ, request))
		err(2, "HMM_DMIRROR_READ");
	return 0;
}
