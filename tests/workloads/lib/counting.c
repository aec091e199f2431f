/* Have the runner count only part of a case: the part that is also timed. */
#include "workload.h"

static void ask_runner(char request)
{
	const char *pipes = getenv(COUNTING_VARIABLE);
	int ask, hear;

	if (pipes && sscanf(pipes, "%d %d", &ask, &hear) == 2)
		check(write(ask, &request, 1) == 1 && read(hear, &request, 1) == 1,
		      "the runner does not answer");
}

void begin_counting(void)
{
	ask_runner(BEGIN_COUNTING);
}

void end_counting(void)
{
	ask_runner(END_COUNTING);
}
