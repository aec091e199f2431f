/* CPUs and NUMA nodes, by system call so that no image needs libnuma. */
#include <linux/mempolicy.h>
#include <sched.h>
#include <sys/syscall.h>
#include "workload.h"

#define MAX_NODES 1024
#define MASK_BITS (8 * sizeof(unsigned long))

/* A list such as "0-3,8" */
static cpu_set_t read_list(const char *path)
{
	char text[4096], *at = text;
	cpu_set_t set;

	CPU_ZERO(&set);
	if (!read_text(path, text, sizeof(text)))
		return set;
	while (*at) {
		long first = strtol(at, &at, 10);
		long last = *at == '-' ? strtol(at + 1, &at, 10) : first;

		/* musl's CPU_SET evaluates its argument three times. */
		for (; first <= last; first++)
			CPU_SET(first, &set);
		at += *at != '\0';
	}
	return set;
}

static cpu_set_t nodes_with_memory(void)
{
	static cpu_set_t nodes;

	if (!CPU_COUNT(&nodes))
		nodes = read_list("/sys/devices/system/node/has_memory");
	if (!CPU_COUNT(&nodes))
		CPU_SET(0, &nodes);
	return nodes;
}

/* Workloads count nodes from 0 without gaps; POWER machines number them 0 and 8. */
int kernel_node(int node)
{
	cpu_set_t nodes = nodes_with_memory();

	for (int id = 0; id < MAX_NODES; id++)
		if (CPU_ISSET(id, &nodes) && !node--)
			return id;
	fail("this guest has too few NUMA nodes");
}

static cpu_set_t node_cpus(int node)
{
	char path[64];

	snprintf(path, sizeof(path), "/sys/devices/system/node/node%d/cpulist", kernel_node(node));
	return read_list(path);
}

static cpu_set_t online_cpus(void)
{
	return read_list("/sys/devices/system/cpu/online");
}

int cpu_count(void)
{
	cpu_set_t cpus = online_cpus();

	return CPU_COUNT(&cpus);
}

int node_count(void)
{
	cpu_set_t nodes = nodes_with_memory();

	return CPU_COUNT(&nodes);
}

int cpus_on_node(int node)
{
	cpu_set_t cpus = node_cpus(node);

	return CPU_COUNT(&cpus);
}

void run_on_node(int node)
{
	cpu_set_t cpus = cpus_on_node(node) ? node_cpus(node) : online_cpus();

	must(sched_setaffinity(0, sizeof(cpus), &cpus));
}

void run_on_cpu(long index)
{
	cpu_set_t online = online_cpus(), one;

	CPU_ZERO(&one);
	index %= CPU_COUNT(&online);
	for (int cpu = 0; cpu < CPU_SETSIZE; cpu++)
		if (CPU_ISSET(cpu, &online) && !index--)
			CPU_SET(cpu, &one);
	must(sched_setaffinity(0, sizeof(one), &one));
}

void run_anywhere(void)
{
	cpu_set_t online = online_cpus();

	must(sched_setaffinity(0, sizeof(online), &online));
}

/* Does not fault the page in, unlike get_mempolicy(). */
int node_of(const char *address)
{
	cpu_set_t nodes = nodes_with_memory();
	int id, node = 0;

	must(syscall(SYS_move_pages, 0, 1L, &address, NULL, &id, 0));
	if (id < 0)
		return id;
	while (id--)
		node += CPU_ISSET(id, &nodes) != 0;
	return node;
}

long set_policy(char *start, size_t bytes, int mode, int node, unsigned int flags)
{
	unsigned long mask[MAX_NODES / MASK_BITS] = { 0 };

	if (mode != MPOL_DEFAULT)
		mask[kernel_node(node) / MASK_BITS] = 1ul << kernel_node(node) % MASK_BITS;
	return syscall(SYS_mbind, start, bytes, mode, mask, (long)MAX_NODES, flags);
}

/* Returns the number of pages that stayed behind, or -1. */
long move_to_node(char *start, size_t stride, long count, int node)
{
	int nodes[count], status[count], id = kernel_node(node);
	void *pages[count];

	for (long i = 0; i < count; i++) {
		pages[i] = start + i * stride;
		nodes[i] = id;
	}
	return syscall(SYS_move_pages, 0, count, pages, nodes, status, MPOL_MF_MOVE_ALL);
}
