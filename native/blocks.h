/* What the plugin and the line reader tell each other: files that are arrays of these. */
#ifndef BLOCKS_H
#define BLOCKS_H

#include <stdint.h>

/* Kernel instructions that ran in a row. A size of 0 ends a file that is whole. */
struct block {
	uint64_t address;
	uint32_t size;
	uint32_t part; /* 0 for the boot, then 1 for the first case, and so on */
};

#endif
