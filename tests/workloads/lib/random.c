/* Random numbers that are the same under every C library. */
#include "workload.h"

uint64_t run_seed(void)
{
	const char *seed = getenv("FAULTFARM_SEED");

	return seed ? strtoull(seed, NULL, 10) : 0;
}

/* SplitMix64, by Steele, Lea and Flood: any state is a good one. */
uint64_t random_next(uint64_t *state)
{
	uint64_t z = *state += 0x9e3779b97f4a7c15;

	z = (z ^ z >> 30) * 0xbf58476d1ce4e5b9;
	z = (z ^ z >> 27) * 0x94d049bb133111eb;
	return z ^ z >> 31;
}
