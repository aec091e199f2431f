/* Is this the machine that was asked for, and do its switches take effect? */
#include "workload.h"

#define PAGES 256

static long asked(const char *variable)
{
	const char *value = getenv(variable);

	check(value, "%s is not set", variable);
	return atol(value);
}

static void shape(void)
{
	check(cpu_count() == asked("FAULTFARM_CPUS"), "%d CPUs are online, not %ld",
	      cpu_count(), asked("FAULTFARM_CPUS"));
	check(node_count() == asked("FAULTFARM_NODES"), "%d nodes have memory, not %ld",
	      node_count(), asked("FAULTFARM_NODES"));
	for (int node = 0; node_count() > 1 && node < node_count(); node++) {
		char *page = map_guarded(page_size, MAP_PRIVATE, -1);

		if (!cpus_on_node(node))
			continue;
		run_on_node(node);
		word_at(page) = 1;
		check(node_of(page) == node, "a page first touched on node %d is on node %d",
		      node, node_of(page));
	}
}

static void switches(void)
{
	char *memory = map_guarded(PAGES * page_size, MAP_PRIVATE, -1), path[32];
	long locked = vmstat("vma_lock_success");

	if (!read_text("/sys/module/kernel/parameters/fault_path", path, sizeof(path)))
		lacks("fault-path", "fault_path= switch");
	if (locked < 0)
		lacks("vma-lock-stats", "per-VMA lock statistics");
	madvise(memory, PAGES * page_size, MADV_NOHUGEPAGE);
	for (long page = 0; page < PAGES; page++)
		word_at(memory + page * page_size) = 1;
	locked = vmstat("vma_lock_success") - locked;
	check(strstr(path, "mmap_lock") ? locked == 0 : locked >= PAGES / 2,
	      "with fault_path=%s, %ld of %d faults took the VMA lock", path, locked, PAGES);
}

int main(int argc, char **argv)
{
	static const struct scenario scenarios[] = { { "shape", shape }, { "switches", switches } };

	run_scenario(argc == 2 ? argv[1] : NULL, scenarios, ARRAY_SIZE(scenarios));
	return 0;
}
