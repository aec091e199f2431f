/*
 * A TCG plugin: which blocks of kernel code ran in each case.
 *
 *	-plugin file=plugin,out=FILE[,only=FILE[,rest=once]]
 *
 * With only=, code outside those ranges is not slowed down, and may not be recorded.
 * With rest=once, that code is recorded in the first part that reaches it.
 */
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include "blocks.h"
#include "qemu.h"

#define NEVER UINT32_MAX
#define GRAIN 64 /* bytes of code for each entry of `ignored` */
#define GRAINS (1 << 20)

int qemu_plugin_version = INTERFACE_VERSION;

static FILE *out;
static bool records_rest_once;
static atomic_uint part;
static bool ignored[GRAINS]; /* by address, wrapping round */

static bool is_watched(uint64_t start, uint64_t end)
{
	for (uint64_t grain = start / GRAIN; grain <= (end - 1) / GRAIN; grain++)
		if (!ignored[grain % GRAINS])
			return true;
	return false;
}

static bool watch_only(const char *path)
{
	FILE *file = fopen(path, "re");
	struct block range;

	if (!file)
		return false;
	memset(ignored, true, sizeof(ignored));
	while (fread(&range, sizeof(range), 1, file))
		for (uint64_t at = range.address; at < range.address + range.size + GRAIN; at += GRAIN)
			ignored[at / GRAIN % GRAINS] = false;
	return !ferror(file) && !fclose(file);
}

/* Two CPUs may both write a block down, which does no harm. */
static void on_block(unsigned int cpu, void *data)
{
	struct block *block = data;
	uint32_t now = atomic_load_explicit(&part, memory_order_relaxed);

	(void)cpu;
	if (block->part != now) {
		block->part = now;
		fwrite(&(struct block){ block->address, block->size, now }, sizeof(*block), 1, out);
	}
}

static void on_first_run(unsigned int cpu, void *data)
{
	if (((struct block *)data)->part == NEVER)
		on_block(cpu, data);
}

static void on_mark(unsigned int cpu, void *data)
{
	(void)cpu, (void)data;
	part++;
}

static void on_translation(uint64_t id, struct tb *tb)
{
	struct insn *last = qemu_plugin_tb_get_insn(tb, qemu_plugin_tb_n_insns(tb) - 1);
	uint64_t start = qemu_plugin_tb_vaddr(tb);
	uint64_t end = qemu_plugin_insn_vaddr(last) + qemu_plugin_insn_size(last);
	struct block *block;

	(void)id;
	if (start == FIRST_MARK + CASE_MARK * MARK_SPACING)
		qemu_plugin_register_vcpu_tb_exec_cb(tb, on_mark, USES_NO_REGISTERS, NULL);
	if (start < KERNEL_SPACE || !(records_rest_once || is_watched(start, end)))
		return;
	if (!(block = malloc(sizeof(*block))))
		abort();
	*block = (struct block){ start, end - start, NEVER };
	qemu_plugin_register_vcpu_tb_exec_cb(tb, is_watched(start, end) ? on_block : on_first_run,
					     USES_NO_REGISTERS, block);
}

static void on_exit_of_qemu(uint64_t id, void *data)
{
	(void)id, (void)data;
	if (!fflush(out) && !ferror(out))
		fwrite(&(struct block){ 0 }, sizeof(struct block), 1, out);
	fflush(out);
}

int qemu_plugin_install(uint64_t id, const void *info, int argc, char **argv)
{
	(void)info;
	if (argc < 1 || strncmp(argv[0], "out=", 4) || !(out = fopen(argv[0] + 4, "we")) ||
	    (argc > 1 && (strncmp(argv[1], "only=", 5) || !watch_only(argv[1] + 5)))) {
		fputs("the coverage plugin needs out=FILE[,only=FILE], and files that open\n", stderr);
		return -1;
	}
	records_rest_once = argc > 2 && !strcmp(argv[2], "rest=once");
	qemu_plugin_register_vcpu_tb_trans_cb(id, on_translation);
	qemu_plugin_register_atexit_cb(id, on_exit_of_qemu, NULL);
	return 0;
}
