/* The fault path's locks in /proc/lock_stat, on kernels that have it. */
#include "runner.h"

static const struct {
	const char *class, *name;
} locks[] = {
	{ "mmap_lock-R", "mmap_lock_read" },
	{ "mmap_lock-W", "mmap_lock_write" },
	{ "vm_lock", "vma_rwsem" },
	{ "hugetlb_fault_mutex", "hugetlb_mutex" },
	{ "ptlock_ptr", "ptlock" },
	{ "anon_vma->rwsem", "anon_vma" },
	{ "i_mmap_rwsem", "i_mmap" },
	{ "lru_lock", "lru" },
	{ "zone->lock", "zone" },
};

static void add_lock(struct counters *counters, const char *lock, long contentions, double wait_us)
{
	char name[64];

	snprintf(name, sizeof(name), "%s_contentions", lock);
	add_to_counter(counters, name, contentions);
	snprintf(name, sizeof(name), "%s_wait_us", lock);
	add_to_counter(counters, name, wait_us);
}

/* "class: con-bounces contentions waittime-min waittime-max waittime-total ..." */
static void parse_lock(struct counters *counters, char *line)
{
	const char *class = strsep(&line, ":");
	long contentions;
	double wait_us;

	for (size_t i = 0; line && i < ARRAY_SIZE(locks); i++)
		if (strstr(class, locks[i].class) &&
		    sscanf(line, "%*d %ld %*f %*f %lf", &contentions, &wait_us) == 2)
			add_lock(counters, locks[i].name, contentions, wait_us);
}

void clear_lock_stats(void)
{
	write_text("/proc/lock_stat", "0");
}

void read_lock_stats(struct counters *counters)
{
	read_lines(counters, "/proc/lock_stat", parse_lock);
}
