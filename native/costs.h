/* What the parts of the costs plugin share. instruments/costs/ has the same numbers. */
#ifndef COSTS_H
#define COSTS_H

#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>

#define MAX_CPUS 64

/* The plugin's output is an array of these. */
struct cost {
	uint64_t code; /* the address of an instruction */
	uint64_t data; /* of what a shared write wrote */
	double amount;
	uint32_t part; /* 1 for the first case, and so on */
	enum { LAST_COST, COUNTED, COUNTED_SHARING, INSTRUCTIONS, SHARED_WRITES } kind;
};

/* costs.c */
void write_cost(struct cost cost);

/* decode.c */
enum instruction { ORDINARY, SPIN_HINT, ATOMIC };
bool choose_decoder(const char *target);
extern enum instruction (*decode)(const uint8_t *bytes, size_t size);
extern int line_shift; /* of the architecture's cache lines */

/* sharing.c */
struct access {
	uint64_t address, code;
	uint64_t blamed; /* the code itself, or the caller of a lock function */
	uint32_t entry; /* how often its CPU has entered the kernel */
	uint32_t cpu;
	bool is_write, is_atomic;
};
void note_access(const struct access *access);
void write_shared_writes(void);
void forget_accesses(void);

static inline void *allocate(size_t count, size_t size)
{
	void *memory = calloc(count, size);

	if (!memory)
		abort();
	return memory;
}

#endif
