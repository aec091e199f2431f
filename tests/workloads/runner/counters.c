/* What the kernel counted while a case ran. */
#include "runner.h"

#define MAX_COUNTERS 1024

struct counters {
	struct counter {
		char name[64];
		long long value;
	} items[MAX_COUNTERS];
	int count;
};

static struct counters before, after;

/* For these, zero is news too. */
static const char *const always_shown[] = {
	"pgfault", "pgmajfault", "pgmigrate_", "numa_hint_", "numa_pages_", "vma_lock_",
	"speculative_", "spf_", "tlb_shootdowns",
};

static void add(struct counters *counters, const char *name, long long value)
{
	if (counters->count < MAX_COUNTERS) {
		struct counter *counter = &counters->items[counters->count++];

		snprintf(counter->name, sizeof(counter->name), "%s", name);
		counter->value = value;
	}
}

static void parse_vmstat(struct counters *counters, char *line)
{
	const char *name = strsep(&line, " ");

	/* Most nr_* are levels, not counts of events. */
	if (line && strncmp(name, "nr_", 3))
		add(counters, name, atoll(line));
}

static void parse_interrupts(struct counters *counters, char *line)
{
	long long total = 0;
	char *end;

	if (!strsep(&line, ":") || !line)
		return;
	for (long long count; count = strtoll(line, &end, 10), end != line; line = end)
		total += count;
	if (strstr(line, "TLB shootdowns"))
		add(counters, "tlb_shootdowns", total);
	else if (strstr(line, "Function call interrupts"))
		add(counters, "function_call_ipis", total);
	else if (strstr(line, "Rescheduling interrupts"))
		add(counters, "reschedule_ipis", total);
	else if (strstr(line, "Doorbell interrupts"))
		add(counters, "doorbell_ipis", total);
}

static void read_lines(struct counters *counters, const char *path,
		       void (*parse)(struct counters *, char *))
{
	FILE *file = fopen(path, "re");
	char *line = NULL;
	size_t size = 0;

	if (!file)
		return;
	while (getline(&line, &size, file) > 0)
		parse(counters, line);
	free(line);
	fclose(file);
}

static void snapshot(struct counters *counters)
{
	counters->count = 0;
	read_lines(counters, "/proc/vmstat", parse_vmstat);
	read_lines(counters, "/proc/interrupts", parse_interrupts);
}

static long long change(const struct counter *counter)
{
	for (int i = 0; i < before.count; i++)
		if (!strcmp(before.items[i].name, counter->name))
			return counter->value - before.items[i].value;
	return counter->value;
}

static bool is_always_shown(const char *name)
{
	for (size_t i = 0; i < ARRAY_SIZE(always_shown); i++)
		if (!strncmp(name, always_shown[i], strlen(always_shown[i])))
			return true;
	return false;
}

void start_counters(void)
{
	snapshot(&before);
}

void record_counters(void)
{
	char text[RECORD_TEXT];
	int length = 0;

	snapshot(&after);
	for (int i = 0; i < after.count; i++) {
		const struct counter *counter = &after.items[i];
		long long delta = change(counter);

		if (delta || is_always_shown(counter->name))
			length += sprintf(text + length, " %s=%lld", counter->name, delta);
		if (length > RECORD_TEXT - 100 || (length && i == after.count - 1)) {
			record("count%s", text);
			length = 0;
		}
	}
}
