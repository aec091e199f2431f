/*
 * bench --load NAME [--workers N] [--as threads|processes] [--memory KIND]
 *       [--milliseconds N | --steps N]
 */
#include "bench.h"

static const struct load *find_load(const char *name)
{
	static const struct load *const tables[] = {
		scaling_loads, kind_loads, thread_loads, network_loads, program_loads,
	};

	for (size_t i = 0; i < ARRAY_SIZE(tables); i++)
		for (const struct load *load = tables[i]; load->name; load++)
			if (!strcmp(name, load->name))
				return load;
	fail("unknown load %s", name);
}

int main(int argc, char **argv)
{
	const char *name = "pft", *as = "threads";
	long milliseconds = 120;
	bool is_compiler = false;

	(void)argc;
	OPTIONS(argv, { "load", .text = &name }, { "workers", .number = &worker_count },
		{ "as", .text = &as }, { "milliseconds", .number = &milliseconds },
		{ "memory", .text = &memory_kind }, { "compiler", .flag = &is_compiler },
		{ "steps", .number = &steps });
	check(worker_count, "needs a worker");
	check(!strcmp(as, "threads") || !strcmp(as, "processes"), "--as threads or processes");
	if (is_compiler)
		act_as_compiler();
	else
		measure(find_load(name), !strcmp(as, "processes"), milliseconds / 1e3);
	return 0;
}
