/* Memory policies of a task and of a file system: each page must come from the node that they name. */
#include <linux/mempolicy.h>
#include "interfaces.h"

#define PAGES 16
#define MAX_NODES 1024
#define WEIGHTED_INTERLEAVE 6 /* MPOL_, which is in an enum */
#define THREADS 6	      /* more than the kernel keeps stacks for */

struct nodes {
	unsigned long bits[MAX_NODES / 64];
};
enum { FIRST = 1, SECOND = 2, BOTH };

static struct nodes nodes_of(int which)
{
	struct nodes nodes = { 0 };

	for (int node = 0; node < 2; node++)
		if (which & 1 << node)
			nodes.bits[kernel_node(node) / 64] |= 1ul << kernel_node(node) % 64;
	return nodes;
}

static long set_task_policy(int mode, int which)
{
	return syscall(SYS_set_mempolicy, mode, nodes_of(which).bits, MAX_NODES);
}

static void expect_task_policy(int mode, int which)
{
	struct nodes found, expected = nodes_of(which);
	int found_mode;

	must(syscall(SYS_get_mempolicy, &found_mode, found.bits, MAX_NODES, NULL, 0));
	equal(found_mode, mode);
	check(!memcmp(&found, &expected, sizeof(found)), "policy %d has the wrong nodes", mode);
}

static long count_on_second_node(char *start, long pages)
{
	long count = 0;

	for (long i = 0; i < pages; i++) {
		int id;

		must(syscall(SYS_get_mempolicy, &id, NULL, 0, start + i * page_size, MPOL_F_NODE | MPOL_F_ADDR));
		equal(kernel_node(node_of(start + i * page_size)), id);
		count += id == kernel_node(1);
	}
	return count;
}

static long fill_and_count(char *start, long pages)
{
	fill(start, pages);
	return count_on_second_node(start, pages);
}

static int task_mode;

/* Its stack in the kernel is allocated by the policy too. */
static void expect_inherited(long unused)
{
	(void)unused;
	expect_task_policy(task_mode, BOTH);
}

static void hand_down(int mode)
{
	must(set_task_policy(task_mode = mode, BOTH));
	run_threads(THREADS, expect_inherited);
}

void check_task_policy(void)
{
	static const struct {
		int mode, nodes, on_second;
	} policies[] = {
		{ MPOL_BIND, SECOND, PAGES }, { MPOL_PREFERRED, SECOND, PAGES },
		{ MPOL_LOCAL, 0, 0 },	      { MPOL_PREFERRED_MANY, SECOND, PAGES },
		{ MPOL_DEFAULT, 0, 0 },	      { MPOL_BIND | MPOL_F_STATIC_NODES, SECOND, PAGES },
		{ MPOL_INTERLEAVE, BOTH, PAGES / 2 },
	};
	struct nodes allowed, second_allowed = { { SECOND } };
	int next;

	run_on_node(0);
	for (size_t i = 0; i < ARRAY_SIZE(policies); i++) {
		must(set_task_policy(policies[i].mode, policies[i].nodes));
		expect_task_policy(policies[i].mode, policies[i].nodes);
		equal(fill_and_count(new_pages(PAGES), PAGES), policies[i].on_second);
	}
	must(syscall(SYS_get_mempolicy, &next, NULL, 0, NULL, MPOL_F_NODE));
	check(next == kernel_node(0) || next == kernel_node(1), "the next node to interleave to is %d", next);
	refused(set_task_policy(MPOL_BIND, 0), EINVAL);
	refused(set_task_policy(MPOL_DEFAULT, FIRST), EINVAL);
	refused(set_task_policy(MPOL_BIND | MPOL_F_STATIC_NODES | MPOL_F_RELATIVE_NODES, FIRST), EINVAL);
	expect_task_policy(MPOL_INTERLEAVE, BOTH);
	hand_down(MPOL_INTERLEAVE);
	hand_down(MPOL_PREFERRED_MANY);

	must(syscall(SYS_get_mempolicy, NULL, allowed.bits, MAX_NODES, NULL, MPOL_F_MEMS_ALLOWED));
	check(allowed.bits[kernel_node(1) / 64] >> kernel_node(1) % 64 & 1, "the second node is not allowed");
	must(syscall(SYS_set_mempolicy, MPOL_BIND | MPOL_F_RELATIVE_NODES, second_allowed.bits, MAX_NODES));
	equal(fill_and_count(new_pages(PAGES), PAGES), PAGES);
}

static long weight_of(int node)
{
	char path[96];

	snprintf(path, sizeof(path), "/sys/kernel/mm/mempolicy/weighted_interleave/node%d", kernel_node(node));
	return read_number(path);
}

void check_weighted_interleave(void)
{
	long pages;

	need_linux(6, 9, "weighted interleaving");
	pages = 4 * (weight_of(0) + weight_of(1));
	hand_down(WEIGHTED_INTERLEAVE);
	equal(fill_and_count(new_pages(pages), pages), 4 * weight_of(1));
}

void check_home_node(void)
{
	size_t half = PAGES / 2 * page_size;
	char *start = new_pages(PAGES);

	need_linux(5, 17, "set_mempolicy_home_node");
	run_on_node(0);
	must(syscall(SYS_mbind, start, 2 * half, MPOL_INTERLEAVE, nodes_of(BOTH).bits, MAX_NODES, 0));
	refused(syscall(SYS_set_mempolicy_home_node, start, half, kernel_node(1), 0), EOPNOTSUPP);
	must(syscall(SYS_mbind, start, 2 * half, MPOL_BIND, nodes_of(BOTH).bits, MAX_NODES, 0));
	refused(syscall(SYS_set_mempolicy_home_node, start, half, MAX_NODES, 0), EINVAL);
	must(syscall(SYS_set_mempolicy_home_node, start, half, kernel_node(1), 0));
	equal(fill_and_count(start, PAGES / 2), PAGES / 2);
	equal(fill_and_count(start + half, PAGES / 2), 0);
}

/* The child moves its parent's pages. */
void check_migrate_pages(void)
{
	char *start = new_pages(PAGES);
	pid_t child;

	run_on_node(0);
	equal(fill_and_count(start, PAGES), 0);
	must(madvise(start, PAGES * page_size, MADV_DONTFORK));
	if (!(child = fork_child())) {
		int id;

		must(syscall(SYS_migrate_pages, getppid(), MAX_NODES, nodes_of(FIRST).bits, nodes_of(SECOND).bits));
		must(syscall(SYS_move_pages, getppid(), 1L, &start, NULL, &id, 0));
		equal(id, kernel_node(1));
		_exit(0);
	}
	wait_for(child);
	equal(count_on_second_node(start, PAGES), PAGES);
	verify(start, PAGES, "after migrate_pages");
}

static long count_in_file(const char *name)
{
	int fd = new_file(name, PAGES * page_size);
	char *start = map_guarded(PAGES * page_size, MAP_SHARED, fd);
	long count = fill_and_count(start, PAGES);

	must(munmap(start, PAGES * page_size));
	close(fd);
	return count;
}

void check_tmpfs_policy(void)
{
	static const char *const wrong[] = { "mpol=bind", "mpol=local:0", "mpol=prefer:0-1", "mpol=sideways" };
	char options[64], mounts[8192];

	run_on_node(0);
	snprintf(options, sizeof(options), "mpol=bind=static:%d", kernel_node(1));
	mount_tmpfs(options);
	read_text("/proc/self/mounts", mounts, sizeof(mounts));
	check(strstr(mounts, options), "/proc/self/mounts does not show %s", options);
	equal(count_in_file("bound"), PAGES);
	must(mount(NULL, MOUNT_POINT, NULL, MS_REMOUNT, "mpol=local"));
	equal(count_in_file("local"), 0);
	snprintf(options, sizeof(options), "mpol=prefer:%d", kernel_node(1));
	must(mount(NULL, MOUNT_POINT, NULL, MS_REMOUNT, options));
	equal(count_in_file("preferred"), PAGES);
	snprintf(options, sizeof(options), "mpol=interleave:%d,%d", kernel_node(0), kernel_node(1));
	must(mount(NULL, MOUNT_POINT, NULL, MS_REMOUNT, options));
	for (size_t i = 0; i < ARRAY_SIZE(wrong); i++)
		refused(mount(NULL, MOUNT_POINT, NULL, MS_REMOUNT, wrong[i]), EINVAL);
	equal(count_in_file("interleaved"), PAGES / 2);
	unmount();
}
