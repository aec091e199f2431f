/* Sequences of operations: made from a seed, written as text and read back. */
#include "model.h"

#define MAX_OPERATIONS 64

static const struct operation *const tables[] = {
	access_operations, vma_operations, page_operations, tracking_operations, fork_operations,
};

static int usable_operations(const struct operation *found[MAX_OPERATIONS])
{
	int count = 0;

	for (size_t i = 0; i < ARRAY_SIZE(tables); i++)
		for (const struct operation *operation = tables[i]; operation->name; operation++)
			if (has(operation->needs) == operation->needs && !has(operation->never))
				found[count++] = operation;
	return count;
}

static int choice_count(const struct operation *operation)
{
	int count = 0;

	while (operation->choices[count])
		count++;
	return count;
}

/* Bugs need several operations to meet on one page, so ranges overlap a lot. */
static struct range random_range(uint64_t *random)
{
	long hot = MIN(region.count, HOT_PAGES), first = random_below(random, hot);

	switch (random_below(random, 8)) {
	case 0:
	case 1:
		return WHOLE_REGION;
	case 2: /* one page table's side */
		return (struct range){ random_below(random, 2) * region.count / 2, region.count / 2 };
	case 3:
		return (struct range){ region.first_hot + first, 1 };
	default:
		return (struct range){ region.first_hot + first, 1 + random_below(random, hot - first) };
	}
}

/*
 * Swarm testing (Groce and others, 2012): each sequence draws on a few
 * operations only. Rare combinations then come up often and undisturbed.
 */
void generate(struct sequence *sequence, uint64_t seed)
{
	const struct operation *usable[MAX_OPERATIONS], *bag[MAX_OPERATIONS * 10];
	int count = usable_operations(usable), size = 0;
	long percent = has(RACING) ? 10 + random_below(&seed, 25) : 20 + random_below(&seed, 50);

	while (!size)
		for (int i = 0; i < count; i++) {
			/* Racers bring their own accesses. */
			bool is_staple = !has(RACING) && usable[i]->weight >= 10;

			if (is_staple || random_below(&seed, 100) < percent + 2 * usable[i]->weight)
				for (int copy = 0; copy < usable[i]->weight; copy++)
					bag[size++] = usable[i];
		}
	sequence->length = has(RACING) ? 16 : 40;
	for (struct step *step = sequence->steps; step < sequence->steps + sequence->length; step++) {
		step->operation = bag[random_below(&seed, size)];
		step->range = step->operation->takes_no_range ? WHOLE_REGION : random_range(&seed);
		step->choice = random_below(&seed, MAX(1, choice_count(step->operation)));
	}
}

/* As in "write 2-5; clear-soft-dirty; mprotect 3 r". Good until the next call. */
const char *describe(const struct sequence *sequence)
{
	static char text[MAX_STEPS * 64];
	char *end = text;

	*end = '\0';
	for (const struct step *step = sequence->steps; step < sequence->steps + sequence->length; step++) {
		const struct operation *operation = step->operation;

		end += sprintf(end, "%s%s", end == text ? "" : "; ", operation->name);
		if (!operation->takes_no_range)
			end += sprintf(end, " %ld", step->range.first);
		if (!operation->takes_no_range && step->range.count > 1)
			end += sprintf(end, "-%ld", step->range.first + step->range.count - 1);
		if (choice_count(operation))
			end += sprintf(end, " %s", operation->choices[step->choice]);
	}
	return text;
}

static struct range parse_range(const char *word)
{
	long first, last;
	int numbers = word ? sscanf(word, "%ld-%ld", &first, &last) : 0;

	check(numbers >= 1, "an operation lacks its pages");
	last = numbers == 2 ? last : first;
	check(first >= 0 && first <= last && last < region.count,
	      "pages %s are not within 0-%ld", word, region.count - 1);
	return (struct range){ first, last - first + 1 };
}

static void parse_step(struct step *step, const char *name, char **rest)
{
	const struct operation *usable[MAX_OPERATIONS];
	const char *choice;

	*step = (struct step){ .range = WHOLE_REGION };
	for (int i = usable_operations(usable) - 1; i >= 0; i--)
		if (!strcmp(name, usable[i]->name))
			step->operation = usable[i];
	check(step->operation, "no operation %s for this memory on this kernel", name);
	if (!step->operation->takes_no_range)
		step->range = parse_range(strtok_r(NULL, "; ", rest));
	if (!choice_count(step->operation))
		return;
	choice = strtok_r(NULL, "; ", rest);
	while (!choice || strcmp(choice, step->operation->choices[step->choice]))
		check(step->operation->choices[++step->choice], "%s needs a word such as %s", name,
		      step->operation->choices[0]);
}

void parse(struct sequence *sequence, const char *text)
{
	char *copy = strdup(text), *rest;

	sequence->length = 0;
	for (char *name = strtok_r(copy, "; ", &rest); name; name = strtok_r(NULL, "; ", &rest)) {
		check(sequence->length < MAX_STEPS, "more than %d operations", MAX_STEPS);
		parse_step(&sequence->steps[sequence->length++], name, &rest);
	}
	free(copy);
}
