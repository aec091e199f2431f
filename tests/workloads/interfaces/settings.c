/* Each setting must take its values, show them, and refuse nonsense without changing. */
#include "interfaces.h"

static const struct {
	const char *path, *values;
	int since[2];
} settings[] = {
	{ THP "defrag", "always defer defer+madvise never madvise", { 4, 11 } },
	{ THP "shmem_enabled", "always within_size advise deny force never", { 4, 8 } },
	{ THP "shrink_underused", "0 1", { 6, 12 } },
	{ THP "hugepages-256kB/enabled", "always inherit madvise never", { 6, 8 } },
	{ THP "hugepages-256kB/shmem_enabled", "always inherit within_size advise never", { 6, 11 } },
	{ THP "khugepaged/defrag", "0 1", { 4, 8 } },
	{ THP "khugepaged/max_ptes_swap", "0 7", { 4, 8 } },
	{ THP "khugepaged/max_ptes_shared", "0 7", { 5, 8 } },
	{ KSM "pages_to_scan", "1 1000", { 4, 8 } },
	{ KSM "advisor_max_cpu", "10 50", { 6, 8 } },
	{ KSM "advisor_min_pages_to_scan", "100 600", { 6, 8 } },
	{ KSM "advisor_max_pages_to_scan", "1000 40000", { 6, 8 } },
	{ KSM "advisor_target_scan_time", "1 300", { 6, 8 } },
};

static void try_value(const char *path, const char *value)
{
	char shown[128] = "";

	put(path, "%s", value);
	check(!write_text(path, "rubbish") && errno == EINVAL, "%s takes nonsense", path);
	read_setting(path, shown, sizeof(shown));
	check(!strcmp(shown, value), "%s shows \"%s\" after %s was written", path, shown, value);
}

void check_settings(void)
{
	for (size_t i = 0; i < ARRAY_SIZE(settings); i++) {
		char *values = strdup(settings[i].values), *value, before[128];

		if (!is_at_least(settings[i].since[0], settings[i].since[1]))
			continue;
		check(read_setting(settings[i].path, before, sizeof(before)), LOST_FEATURE, settings[i].path);
		while ((value = strsep(&values, " ")))
			try_value(settings[i].path, value);
		put(settings[i].path, "%s", before);
	}
}
