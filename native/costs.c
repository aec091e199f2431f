/*
 * A TCG plugin: the kernel's instructions and shared writes between two marks of each case.
 *
 *	-plugin file=costs,out=FILE,roles=FILE
 *
 * It takes no locks, so QEMU must run all CPUs on one thread.
 */
#include <stdio.h>
#include <string.h>
#include "blocks.h"
#include "costs.h"
#include "qemu.h"

#define MAX_ROLES 4096
#define LONGEST_SPIN 64 /* blocks in one round of a loop that waits */
#define RARE 4 /* a block that ran less often is not worth a record for each instruction */

/* What a range of code means; instruments/costs/roles.py says which functions have which. */
enum role {
	TICK = 1 << 0, TICK_END = 1 << 1,
	CHORE = 1 << 2, CHORE_END = 1 << 3,
	IDLE = 1 << 4, IDLE_END = 1 << 5,
	CALLBACKS = 1 << 6, CALLBACKS_END = 1 << 7,
	WAIT = 1 << 8, LOCK = 1 << 9, CONTENTS = 1 << 10,
};
#define STARTS (TICK | CHORE | IDLE | CALLBACKS)
#define ENDS (STARTS << 1)

/* A translated block of kernel code */
struct code {
	struct code *next; /* among those that have been counted */
	uint64_t runs, overlaps; /* of which its first instruction had been counted already */
	uint32_t roles, length;
	bool is_listed, spins;
	struct step {
		uint64_t address;
		bool is_atomic, is_in_lock;
	} steps[];
};

static struct cpu {
	uint32_t inside; /* the STARTS that have not ended */
	uint32_t entry;
	bool is_counted; /* the block that it runs now */
	uint64_t last, caller; /* the end of its latest block, and of the latest outside the locks */
	struct code *recent[LONGEST_SPIN];
	uint64_t counted, spun_at; /* blocks so far, and when it last came to a spin hint */
	uint64_t spun_in;
} cpus[MAX_CPUS];

int qemu_plugin_version = INTERFACE_VERSION;

static FILE *out;
static struct block roles[MAX_ROLES];
static size_t role_count;
static uint32_t part;
static enum { OFF, WORKING, DEFERRED } phase;
static uint32_t finished_part; /* only the first count of a case that ends is kept */
static bool with_sharing;
static struct code *counted;

void write_cost(struct cost cost)
{
	cost.part = part;
	fwrite(&cost, sizeof(cost), 1, out);
}

static void write_costs(void)
{
	write_cost((struct cost){ .kind = with_sharing ? COUNTED_SHARING : COUNTED });
	for (struct code *code = counted; code; code = code->next) {
		uint32_t records = code->runs < RARE ? code->runs > 0 : code->length;
		uint64_t twice = code->overlaps < code->runs ? code->overlaps : code->runs;

		for (uint32_t i = 0; i < records; i++, twice = 0)
			write_cost((struct cost){ .code = code->steps[i].address, .kind = INSTRUCTIONS,
						  .amount = code->runs * code->length / records - twice });
	}
	write_shared_writes();
}

static void forget(void)
{
	for (; counted; counted = counted->next) {
		counted->runs = counted->overlaps = 0;
		counted->is_listed = false;
	}
	for (struct cpu *cpu = cpus; cpu < cpus + MAX_CPUS; cpu++)
		cpu->spun_in = 0;
	forget_accesses();
}

static void on_mark(unsigned int index, void *data)
{
	enum mark mark = (uintptr_t)data;

	(void)index;
	if (mark == CASE_MARK) {
		part++;
		phase = OFF;
	} else if ((mark == COUNT_MARK || mark == COUNT_SHARING_MARK) && part != finished_part) {
		forget();
		phase = WORKING;
		with_sharing = mark == COUNT_SHARING_MARK;
	} else if (mark == DEFERRED_MARK && phase) {
		phase = DEFERRED;
	} else if (mark == END_MARK && phase) {
		write_costs();
		finished_part = part;
		phase = OFF;
	}
}

/* All since the CPU was last at this spin hint has been one more round of waiting. */
static void uncount_spin(struct cpu *cpu)
{
	if (cpu->spun_in == cpu->last && cpu->counted - cpu->spun_at <= LONGEST_SPIN)
		while (cpu->counted > cpu->spun_at)
			cpu->recent[--cpu->counted % LONGEST_SPIN]->runs--;
	cpu->spun_in = cpu->last;
	cpu->spun_at = cpu->counted;
}

static void on_kernel_block(unsigned int index, void *data)
{
	struct cpu *cpu = &cpus[index];
	struct code *code = data;
	/*
	 * QEMU runs each round of a rep as a block, and a processor counts it once. QEMU 7 also shows
	 * an instruction that crosses a page as the end of one block and the start of the next.
	 */
	bool is_again = cpu->last == code->steps[0].address;

	if (code->roles)
		cpu->inside = (cpu->inside | (code->roles & STARTS)) & ~((code->roles & ENDS) >> 1);
	if (!phase)
		return;
	cpu->last = code->steps[code->length - 1].address;
	if (!(code->roles & LOCK))
		cpu->caller = cpu->last;
	cpu->is_counted = cpu->inside & CALLBACKS ? !(cpu->inside & TICK) :
						    !cpu->inside && phase == WORKING;
	cpu->is_counted &= !(code->roles & WAIT);
	if (!cpu->is_counted || (is_again && code->length == 1))
		return;
	if (!code->is_listed) {
		code->is_listed = true;
		code->next = counted;
		counted = code;
	}
	code->runs++;
	code->overlaps += is_again;
	cpu->recent[cpu->counted++ % LONGEST_SPIN] = code;
	if (code->spins)
		uncount_spin(cpu);
}

static void on_user_block(unsigned int index, void *data)
{
	(void)data;
	cpus[index].entry++;
	cpus[index].inside = 0;
	cpus[index].spun_in = 0;
}

static void on_access(unsigned int index, uint32_t kind, uint64_t address, void *data)
{
	const struct cpu *cpu = &cpus[index];
	const struct step *step = data;
	bool is_write;

	if (!phase || !with_sharing || !cpu->is_counted || address < KERNEL_SPACE)
		return;
	/* A lock counts once, whether or not its owner field has landed in the next line. */
	if (step->is_in_lock && !step->is_atomic)
		return;
	is_write = qemu_plugin_mem_is_store(kind);
	/* Each CPU has its own interrupt controller, at the same address. */
	if (is_write && qemu_plugin_hwaddr_is_io(qemu_plugin_get_hwaddr(kind, address)))
		return;
	note_access(&(struct access){ address, step->address,
				      step->is_in_lock ? cpu->caller : step->address, cpu->entry, index,
				      is_write, step->is_atomic });
}

static uint32_t roles_at(uint64_t address)
{
	uint32_t found = 0;

	for (const struct block *range = roles; range < roles + role_count; range++)
		if (address - range->address < range->size)
			found |= range->part;
	return found;
}

static enum instruction kind_of(const struct insn *insn)
{
	const uint8_t *bytes = qemu_plugin_insn_haddr(insn);
	size_t size = qemu_plugin_insn_size(insn), left = 4096 - qemu_plugin_insn_vaddr(insn) % 4096;

	/* The guest's next page need not be the host's next. */
	return bytes ? decode(bytes, size < left ? size : left) : ORDINARY;
}

static void watch_kernel_block(struct tb *tb)
{
	size_t length = qemu_plugin_tb_n_insns(tb);
	struct code *code = allocate(1, sizeof(*code) + length * sizeof(code->steps[0]));

	code->length = length;
	code->roles = roles_at(qemu_plugin_tb_vaddr(tb));
	for (size_t i = 0; i < length; i++) {
		struct insn *insn = qemu_plugin_tb_get_insn(tb, i);
		enum instruction kind = kind_of(insn);

		code->steps[i] = (struct step){ qemu_plugin_insn_vaddr(insn), kind == ATOMIC,
						code->roles & LOCK };
		code->spins |= kind == SPIN_HINT;
		if (!(code->roles & CONTENTS))
			qemu_plugin_register_vcpu_mem_cb(insn, on_access, USES_NO_REGISTERS,
							 READS_AND_WRITES, &code->steps[i]);
	}
	qemu_plugin_register_vcpu_tb_exec_cb(tb, on_kernel_block, USES_NO_REGISTERS, code);
}

static void on_translation(uint64_t id, struct tb *tb)
{
	uint64_t start = qemu_plugin_tb_vaddr(tb), mark = (start - FIRST_MARK) / MARK_SPACING;

	(void)id;
	if (start >= KERNEL_SPACE)
		watch_kernel_block(tb);
	else if (mark < MARKS && start % MARK_SPACING == 0)
		qemu_plugin_register_vcpu_tb_exec_cb(tb, on_mark, USES_NO_REGISTERS, (void *)mark);
	else
		qemu_plugin_register_vcpu_tb_exec_cb(tb, on_user_block, USES_NO_REGISTERS, NULL);
}

static void on_exit_of_qemu(uint64_t id, void *data)
{
	(void)id, (void)data;
	if (!fflush(out) && !ferror(out))
		write_cost((struct cost){ .kind = LAST_COST });
	fflush(out);
}

static bool read_roles(const char *path)
{
	FILE *file = fopen(path, "re");

	role_count = file ? fread(roles, sizeof(roles[0]), MAX_ROLES, file) : 0;
	return file && feof(file) && !fclose(file);
}

/* The first member of `info` is the name of QEMU's target. */
int qemu_plugin_install(uint64_t id, const char *const *info, int argc, char **argv)
{
	if (argc < 1 || strncmp(argv[0], "out=", 4) || !(out = fopen(argv[0] + 4, "we")) ||
	    (argc > 1 && (strncmp(argv[1], "roles=", 6) || !read_roles(argv[1] + 6)))) {
		fputs("the costs plugin needs out=FILE[,roles=FILE], and files that open\n", stderr);
		return -1;
	}
	if (!choose_decoder(*info)) {
		fprintf(stderr, "the costs plugin does not know the instructions of %s\n", *info);
		return -1;
	}
	qemu_plugin_register_vcpu_tb_trans_cb(id, on_translation);
	qemu_plugin_register_atexit_cb(id, on_exit_of_qemu, NULL);
	return 0;
}
