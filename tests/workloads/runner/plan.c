/* The plan: NUL-terminated fields "key=value", each case closed by "run=". */
#include "runner.h"

static char *next, *end;

void open_plan(const char *path)
{
	FILE *file = fopen(path, "re");
	long size;

	check(file && !fseek(file, 0, SEEK_END), "cannot open %s", path);
	size = ftell(file);
	rewind(file);
	next = calloc(size + 1, 1);
	check(next && fread(next, 1, size, file) == (size_t)size, "cannot read %s", path);
	end = next + size;
	fclose(file);
}

static void append(struct list *list, char *item)
{
	check(list->count < MAX_FIELDS, "too many fields in a case");
	list->items[list->count++] = item;
}

bool next_case(struct test_case *test)
{
	memset(test, 0, sizeof(*test));
	while (next < end) {
		char *value = next, *key;

		next += strlen(next) + 1;
		key = strsep(&value, "=");
		check(value, "bad field %s in the plan", key);
		if (!strcmp(key, "run"))
			return true;
		else if (!strcmp(key, "case"))
			test->id = value;
		else if (!strcmp(key, "directory"))
			test->directory = value;
		else if (!strcmp(key, "features"))
			setenv(FEATURES_VARIABLE, value, 1);
		else if (!strcmp(key, "timeout"))
			test->timeout = atol(value);
		else if (!strcmp(key, "hugepages"))
			test->huge_pages = atol(value);
		else if (!strcmp(key, "expected_error"))
			append(&test->expected_errors, value);
		else if (!strcmp(key, "swap"))
			test->swap = true;
		else if (!strcmp(key, "disk"))
			test->disk = true;
		else if (!strcmp(key, "lock_stats"))
			test->lock_stats = true;
		else if (!strcmp(key, "announce"))
			test->announce = true;
		else if (!strcmp(key, "unit"))
			append(&test->units, value);
		else if (!strcmp(key, "arg"))
			append(&test->arguments, value);
		else if (!strcmp(key, "env"))
			append(&test->environment, value);
		else if (!strcmp(key, "program"))
			append(&test->programs, value);
		else if (!strcmp(key, "show"))
			append(&test->shown, value);
		else if (!strcmp(key, "set"))
			append(&test->settings, value);
		else if (!strcmp(key, "try_set"))
			append(&test->optional_settings, value);
		else
			fail("unknown key %s in the plan", key);
	}
	return false;
}
