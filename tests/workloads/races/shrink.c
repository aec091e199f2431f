/* Cut a failing sequence down to the few operations that matter. */
#include <ctype.h>
#include "trial.h"

#define SHRINK_SECONDS 15

static char best_failure[512];
static double deadline;
static trial_function *try_sequence;
static struct effort effort;

/* The same complaint, whatever the page and the values */
bool is_same_failure(const char *one, const char *other)
{
	while (*one && *one == *other && !isdigit(*one))
		one++, other++;
	return *one == *other || (isdigit(*one) && isdigit(*other));
}

static bool adopt_if_failing(struct sequence *sequence, const struct sequence *candidate)
{
	const char *failure;

	if (now() >= deadline)
		return false;
	/* The swap device outlasts a trial, but a replay starts with the RAM disk. */
	if (has(HAS_SWAP) && candidate->steps[0].operation != find_operation("swap-to"))
		swap_to(TO_RAM);
	failure = try_sequence(candidate, trial_seed, effort);
	if (!failure || !is_same_failure(failure, best_failure))
		return false;
	snprintf(best_failure, sizeof(best_failure), "%s", failure);
	*sequence = *candidate;
	return true;
}

/* A racing sequence is a loop, so one kind of operation goes or stays as a whole. */
static void drop_kinds(struct sequence *sequence)
{
	for (int i = 0; i < sequence->length; i++) {
		struct sequence candidate = { .length = 0 };
		bool is_first = true;

		for (int j = 0; j < sequence->length; j++)
			if (sequence->steps[j].operation != sequence->steps[i].operation)
				candidate.steps[candidate.length++] = sequence->steps[j];
			else if (j < i)
				is_first = false;
		if (is_first && candidate.length && adopt_if_failing(sequence, &candidate))
			i--;
	}
}

static void drop_steps(struct sequence *sequence, int count)
{
	for (int at = sequence->length - count; at >= 0 && sequence->length > count; at -= count) {
		struct sequence candidate = *sequence;

		candidate.length -= count;
		memmove(&candidate.steps[at], &sequence->steps[at + count],
			(candidate.length - at) * sizeof(struct step));
		adopt_if_failing(sequence, &candidate);
	}
}

static void narrow_range(struct sequence *sequence, int i)
{
	while (!operations[sequence->steps[i].operation]->takes_no_range && sequence->steps[i].range.count > 1) {
		struct sequence lower = *sequence, upper = *sequence;
		long half = sequence->steps[i].range.count / 2;

		lower.steps[i].range.count = half;
		upper.steps[i].range.first += half;
		upper.steps[i].range.count -= half;
		if (!adopt_if_failing(sequence, &lower) && !adopt_if_failing(sequence, &upper))
			return;
	}
}

const char *shrink(struct sequence *sequence, const char *failure, trial_function *try, uint64_t seed,
		   struct effort how)
{
	snprintf(best_failure, sizeof(best_failure), "%s", failure);
	deadline = now() + SHRINK_SECONDS;
	trial_seed = seed;
	try_sequence = try;
	effort = (struct effort){ how.loops, QUICK_STALL_TICKS };
	/* The later steps never ran. */
	if (!has(RACERS) && shared->step < sequence->length)
		sequence->length = shared->step + 1;
	if (has(RACERS))
		drop_kinds(sequence);
	for (int count = 32; count; count /= 2)
		drop_steps(sequence, count);
	drop_steps(sequence, 1);
	/* Narrower ranges would only make a race rarer. */
	for (int i = 0; i < sequence->length && !has(RACERS); i++)
		narrow_range(sequence, i);
	return best_failure;
}
