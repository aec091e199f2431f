/* races --memory KIND [--racing] [--seconds N] [--round N --ops 'SEQUENCE'] */
#include "model.h"

#define RACE_SECONDS 0.1 /* how long one racing sequence loops */
#define REPLAY_SECONDS 20

struct race_totals *totals;

static const char *kind = "anonymous";

static uint64_t seed_of(long round)
{
	uint64_t state = run_seed();

	for (const char *letter = kind; *letter; letter++)
		state = random_next(&state) + *letter;
	state += round;
	return random_next(&state);
}

static _Noreturn void report(const struct sequence *sequence, const char *failure, long round)
{
	printf("REPLAY: --round %ld --ops '%s'\n", round, describe(sequence));
	fail("%s; seed %lu, %s: %s", failure, run_seed(), has(RACING) ? "looping" : "after",
	     describe(sequence));
}

static void replay(const char *text, long round)
{
	double end = now() + REPLAY_SECONDS;
	struct sequence sequence;
	const char *failure;

	parse(&sequence, text);
	do
		if ((failure = run_trial(&sequence, seed_of(round), 5 * RACE_SECONDS)))
			report(&sequence, failure, round);
	while (has(RACING) && now() < end);
}

static void explore(long seconds)
{
	double end = now() + seconds;
	long round;

	printf("seed %lu\n", run_seed());
	for (round = 0; now() < end; round++) {
		struct sequence sequence;
		const char *failure;

		generate(&sequence, seed_of(round));
		failure = run_trial(&sequence, seed_of(round), RACE_SECONDS);
		if (failure) {
			printf("round %ld: %s: %s\n", round, failure, describe(&sequence));
			failure = shrink(&sequence, failure, seed_of(round), 5 * RACE_SECONDS);
			report(&sequence, failure, round);
		}
	}
	metric("sequences", round);
	metric("operations", totals->steps);
	if (has(RACING)) {
		metric("racing_faults", totals->faults);
		metric("racing_accesses", totals->overlaps);
	}
}

int main(int argc, char **argv)
{
	const char *operations = NULL;
	long seconds = 3, round = 0;
	bool racing = false;

	(void)argc;
	OPTIONS(argv, { "memory", .text = &kind }, { "racing", .flag = &racing },
		{ "seconds", .number = &seconds }, { "ops", .text = &operations },
		{ "round", .number = &round });
	totals = (struct race_totals *)map_guarded(page_size, MAP_SHARED, -1);
	choose_region(kind, racing);
	if (operations)
		replay(operations, round);
	else
		explore(seconds);
	return 0;
}
