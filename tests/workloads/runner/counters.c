/* What the kernel counted while a case ran, or during the part that it marked. */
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
static bool is_counting, with_locks;

/* Of most of vmstat, only a change is news. */
static const char *const shown_if_zero[] = {
	"pgfault", "pgmajfault", "pgmigrate_", "numa_hint_", "numa_pages_", "vma_lock_",
	"pgalloc", "speculative_", "spf_",
};
static int vmstat_count;

static struct counter *find(struct counters *counters, const char *name)
{
	for (int i = counters->count - 1; i >= 0; i--)
		if (!strcmp(counters->items[i].name, name))
			return &counters->items[i];
	return NULL;
}

static void append(struct counters *counters, const char *name, long long value)
{
	if (counters->count < MAX_COUNTERS) {
		struct counter *counter = &counters->items[counters->count++];

		snprintf(counter->name, sizeof(counter->name), "%s", name);
		counter->value = value;
	}
}

void add_to_counter(struct counters *counters, const char *name, long long value)
{
	struct counter *counter = find(counters, name);

	if (counter)
		counter->value += value;
	else
		append(counters, name, value);
}

static long long value_of(struct counters *counters, const char *name)
{
	return find(counters, name) ? find(counters, name)->value : 0;
}

static void parse_vmstat(struct counters *counters, char *line)
{
	const char *name = strsep(&line, " ");

	/* Most nr_* are levels, not counts of events. */
	if (!line || !strncmp(name, "nr_", 3))
		return;
	if (!strncmp(name, "pgalloc_", 8)) /* one for each zone */
		add_to_counter(counters, "pgalloc", atoll(line));
	else
		append(counters, name, atoll(line));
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
		append(counters, "tlb_shootdowns", total);
	else if (strstr(line, "Function call interrupts"))
		append(counters, "function_call_ipis", total);
	else if (strstr(line, "Rescheduling interrupts"))
		append(counters, "reschedule_ipis", total);
	else if (strstr(line, "Doorbell interrupts"))
		append(counters, "doorbell_ipis", total);
}

void read_lines(struct counters *counters, const char *path,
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
	vmstat_count = counters->count;
	if (find(counters, "vma_lock_success"))
		append(counters, "mmap_lock_faults",
		       value_of(counters, "pgfault") - value_of(counters, "vma_lock_success") -
		       value_of(counters, "speculative_pgfault"));
	read_lines(counters, "/proc/interrupts", parse_interrupts);
	read_events(counters);
}

static bool is_shown_if_zero(const struct test_case *test, const char *name)
{
	for (int i = 0; i < test->shown.count; i++)
		if (!strcmp(name, test->shown.items[i]))
			return true;
	for (size_t i = 0; i < ARRAY_SIZE(shown_if_zero); i++)
		if (!strncmp(name, shown_if_zero[i], strlen(shown_if_zero[i])))
			return true;
	return false;
}

void start_counters(const struct test_case *test)
{
	is_counting = true;
	with_locks = test->lock_stats;
	if (with_locks)
		clear_lock_stats();
	snapshot(&before);
	send_mark(COUNT_SHARING_MARK);
}

void stop_counters(void)
{
	if (!is_counting)
		return;
	is_counting = false;
	send_mark(END_MARK);
	snapshot(&after);
	if (with_locks)
		read_lock_stats(&after);
}

void record_counters(const struct test_case *test)
{
	char text[RECORD_TEXT];
	int length = 0;

	stop_counters();
	for (int i = 0; i < after.count; i++) {
		const struct counter *counter = &after.items[i];
		/* A derived count can dip, since its parts are not read at one instant. */
		long long delta = MAX(0, counter->value - value_of(&before, counter->name));

		if (delta || i >= vmstat_count || is_shown_if_zero(test, counter->name))
			length += sprintf(text + length, " %s=%lld", counter->name, delta);
		if (length > RECORD_TEXT - 100 || (length && i == after.count - 1)) {
			record("count%s", text);
			length = 0;
		}
	}
}
