/*
 * QEMU's plugin interface. Distributions do not ship qemu-plugin.h, so the calls are declared
 * here. They are the same in every version of the interface from 1 (QEMU 7.2) to 4 (QEMU 10).
 */
#ifndef QEMU_H
#define QEMU_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define USES_NO_REGISTERS 0
#define READS_AND_WRITES 3
#define KERNEL_SPACE (1ull << 63)

/* A guest signals by running code at these addresses: see lib/mark.c. */
#define FIRST_MARK 0x7a170000
#define MARK_SPACING 16
enum mark { CASE_MARK, COUNT_MARK, COUNT_SHARING_MARK, DEFERRED_MARK, END_MARK, MARKS };

struct tb;
struct insn;
struct hwaddr;

size_t qemu_plugin_tb_n_insns(const struct tb *);
uint64_t qemu_plugin_tb_vaddr(const struct tb *);
struct insn *qemu_plugin_tb_get_insn(const struct tb *, size_t);
uint64_t qemu_plugin_insn_vaddr(const struct insn *);
void *qemu_plugin_insn_haddr(const struct insn *);
size_t qemu_plugin_insn_size(const struct insn *);
bool qemu_plugin_mem_is_store(uint32_t);
struct hwaddr *qemu_plugin_get_hwaddr(uint32_t, uint64_t);
bool qemu_plugin_hwaddr_is_io(const struct hwaddr *);
void qemu_plugin_register_vcpu_tb_trans_cb(uint64_t, void (*)(uint64_t, struct tb *));
void qemu_plugin_register_vcpu_tb_exec_cb(struct tb *, void (*)(unsigned int, void *), int, void *);
void qemu_plugin_register_vcpu_mem_cb(struct insn *,
				      void (*)(unsigned int, uint32_t, uint64_t, void *), int, int,
				      void *);
void qemu_plugin_register_atexit_cb(uint64_t, void (*)(uint64_t, void *), void *);

#endif
