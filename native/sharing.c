/*
 * How many writes would take a cache line from another CPU, if the CPUs ran at once.
 *
 * A visit is all that a CPU does to one line in one fault or system call. An atomic instruction
 * that comes round again starts a new visit. A visit that writes can take the line from others only
 * as often as they visit it, so the lesser of those two counts is taken. That makes the result
 * independent of the order in which the CPUs happened to run.
 */
#include <string.h>
#include "costs.h"

#define FIRST_SLOTS 4096

/* What a CPU has done to a line. With `blamed`, only the writes of that instruction. */
struct use {
	uint64_t line, blamed;
	uint64_t address, atomic; /* of the latest write; the first atomic instruction of this visit */
	uint32_t cpu, entry, visits, writes;
	bool has_written; /* in this visit */
};

#define ALL_CPUS MAX_CPUS

/* Open addressing; a line of 0 is a free slot. */
static struct use *uses;
static size_t slots, used;

static struct use *slot_of(uint64_t line, uint32_t cpu, uint64_t blamed)
{
	size_t at = (line + blamed * 8191 + ((uint64_t)cpu << 24)) * 0x9e3779b97f4a7c15 >> 32;

	for (;; at++) {
		struct use *use = &uses[at & (slots - 1)];

		if (!use->line || (use->line == line && use->cpu == cpu && use->blamed == blamed))
			return use;
	}
}

static void grow(void)
{
	struct use *old = uses;
	size_t count = slots;

	slots = slots ? 2 * slots : FIRST_SLOTS;
	uses = allocate(slots, sizeof(*uses));
	for (size_t i = 0; i < count; i++)
		if (old[i].line)
			*slot_of(old[i].line, old[i].cpu, old[i].blamed) = old[i];
	free(old);
}

static struct use *use_of(uint64_t line, uint32_t cpu, uint64_t blamed)
{
	struct use *use = slot_of(line, cpu, blamed);

	if (!use->line) {
		*use = (struct use){ .line = line, .cpu = cpu, .blamed = blamed };
		used++;
	}
	return use;
}

void note_access(const struct access *access)
{
	uint64_t line = access->address >> line_shift;
	bool is_atomic = access->is_atomic && access->is_write;
	struct use *use;

	if (2 * used >= slots)
		grow();
	use = use_of(line, access->cpu, 0);
	if (!use->visits || use->entry != access->entry || (is_atomic && use->atomic == access->code)) {
		use->entry = access->entry;
		use->has_written = false;
		use->atomic = 0;
		use->visits++;
		use_of(line, ALL_CPUS, 0)->visits++;
	}
	if (is_atomic && !use->atomic)
		use->atomic = access->code;
	if (access->is_write && !use->has_written) {
		use->has_written = true;
		use->writes++;
		use = use_of(line, access->cpu, access->blamed);
		use->address = access->address;
		use->writes++;
	}
}

void write_shared_writes(void)
{
	for (const struct use *use = uses; use < uses + slots; use++) {
		const struct use *own = use->blamed ? slot_of(use->line, use->cpu, 0) : NULL;
		double others = own ? slot_of(use->line, ALL_CPUS, 0)->visits - own->visits : 0;

		if (others) {
			double share = others < own->writes ? others / own->writes : 1;

			write_cost((struct cost){ use->blamed, use->address, use->writes * share,
						  .kind = SHARED_WRITES });
		}
	}
}

void forget_accesses(void)
{
	free(uses);
	uses = NULL;
	slots = used = 0;
}
