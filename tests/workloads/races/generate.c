/*
 * Making sequences. Most aim at the combinations of a state and an operation
 * that have not yet been reached. The others, and all once that is done, are random.
 */
#include "trial.h"

#define STAPLE_WEIGHT 10 /* of an operation that every random sequence has */
#define RACING_STEPS 12
#define RACING_OPERATIONS 3
#define EPISODE_STEPS 36
#define ROUNDS_PER_DEVICE 3

/* In such an episode each step takes half of the region, and so no step splits a large folio. */
bool keeps_folios_whole;
static uint64_t usable_states, splitting_states;

static struct sequence *sequence;
static uint64_t random_state;
static enum swap_device swap_device;
#define one_in(n) (!below(n))

long below(long limit)
{
	return random_below(&random_state, limit);
}

static void add(int operation, struct range range, int choice)
{
	if (operation >= 0 && sequence->length < MAX_STEPS)
		sequence->steps[sequence->length++] = (struct step){
			operation, choice, operations[operation]->takes_no_range ? WHOLE_REGION : range };
}

static void add_any(int operation, struct range range)
{
	if (operation >= 0)
		add(operation, range, below(MAX(1, choice_count(operation))));
}

/* False if this memory lacks one of its operations. The others are added all the same. */
static bool add_recipe(const char *recipe, struct range range)
{
	char text[128], *steps, *words;
	bool is_whole = true;

	snprintf(text, sizeof(text), "%s", recipe);
	for (char *step = strtok_r(text, ";", &steps); step; step = strtok_r(NULL, ";", &steps)) {
		int operation = find_operation(strtok_r(step, " ", &words));
		char *word = strtok_r(NULL, " ", &words);

		is_whole &= operation >= 0;
		if (word && !strcmp(word, "rest"))
			add(range.count > 1 ? operation : -1, (struct range){ range.first + 1, range.count - 1 }, 0);
		else if (operation >= 0)
			add(operation, range, word ? find_choice(operation, word) : 0);
	}
	return is_whole;
}

void plan_combinations(void)
{
	static struct sequence scratch;

	for (int i = 0; i < state_count; i++) {
		(sequence = &scratch)->length = 0;
		if (is_possible(&states[i]) && add_recipe(states[i].recipe, WHOLE_REGION))
			usable_states |= 1ull << i;
		splitting_states |= (uint64_t)states[i].splits << i;
	}
	list_combinations(usable_states);
}

static struct range part_of(struct range range)
{
	long first = below(range.count);

	return (struct range){ range.first + first, 1 + below(range.count - first) };
}

static struct range half_with(long page)
{
	return (struct range){ page < region.count / 2 ? 0 : region.count / 2, region.count / 2 };
}

/* Bugs need several operations to meet on one page, so ranges overlap a lot. */
static struct range random_range(void)
{
	struct range range = part_of((struct range){ region.first_hot, region.hot });

	switch (below(8)) {
	case 0:
		return WHOLE_REGION;
	case 1:
	case 2:
		return half_with(range.first);
	case 3:
		return ONE_PAGE(range.first);
	default:
		return range;
	}
}

/* A few hot pages. Large pages are slow to make, so there the pages mostly keep to one half. */
static struct range focus_range(void)
{
	long room = has(THP | HUGETLB) && !one_in(4) ? region.hot / 2 : region.hot;
	long count = MIN(room, 2 + below(3)), start = room < region.hot ? below(2) * room : 0;

	if (keeps_folios_whole)
		return half_with(below(region.count));
	if (room < 2)
		return (struct range){ region.first_hot, region.hot };
	return (struct range){ region.first_hot + start + below(room - MIN(count, room) + 1), MIN(count, room) };
}

/* It has the focus's first page, and perhaps much more. */
static struct range range_around(struct range focus)
{
	switch (below(has(LARGE | SPARSE) && !keeps_folios_whole ? 6 : 12)) {
	case 0:
		return WHOLE_REGION;
	case 1:
	case 2:
		return half_with(focus.first);
	case 3:
		return (struct range){ focus.first, 1 + below(focus.count) };
	default:
		return focus;
	}
}

/* A large folio can be in its state as a whole, or in part. */
static void add_state(int state, struct range focus)
{
	add_recipe(states[state].recipe, has(LARGE) && one_in(4) ? half_with(focus.first) : focus);
}

static void add_eviction(int state, struct range focus)
{
	if (has(SHARED) && one_in(4))
		add_recipe("dontneed; evict", range_around(focus));
	/* MADV_PAGEOUT leaves shared pages, and what it has queued for writing stays in the swap cache. */
	if (!states[state].is_shared && !one_in(8))
		add_recipe("pageout", has(LARGE) && !one_in(3) ? half_with(focus.first) : range_around(focus));
	if (states[state].is_shared || one_in(swap_device == TO_LOOP ? 2 : 8))
		add_recipe("reclaim", focus);
	if (one_in(4))
		add_recipe("willneed", range_around(focus));
}

/* What an operation broke often shows only when the page is next used, dropped or brought back. */
static void add_aftermath(int state, struct range focus)
{
	struct range near = focus;

	if (states[state].is_rechecked)
		add_state(state, focus);
	else if (one_in(states[state].is_shared ? 2 : 4))
		add_state(state, partner_of(&near, NEAR));
	if (states[state].is_fragile || one_in(has(HUGETLB) ? 3 : 6))
		add_recipe("compare-views", focus);
	if (one_in(4))
		add_recipe(one_in(2) ? "write" : "mprotect rw; write", part_of(focus));
	if (states[state].undo && one_in(2))
		add_recipe(states[state].undo, focus);
	if (states[state].is_fragile || !one_in(has(THP) ? 2 : 4))
		add_eviction(state, focus);
	add_recipe("verify", focus);
}

/* Some states change how nearly every operation works, so they often come on top of another. */
static void add_settings(struct range focus, bool are_first)
{
	for (int state = 0; state < state_count; state++)
		if (usable_states & 1ull << state && states[state].setting && states[state].comes_first == are_first &&
		    !(keeps_folios_whole && states[state].splits) && below(100) < states[state].percent)
			add_recipe(states[state].setting, focus);
}

static bool maps_memory(int operation)
{
	return strstr(operations[operation]->name, "map");
}

/* Most calls cannot meet a limit, and those that can go on to meet the other obstacles. */
static void add_obstacle(int operation)
{
	static const char *const others[] = {
		"obstruct allocation-1", "obstruct allocation-3", "obstruct allocation-6", "obstruct map-count",
		"obstruct memory-limit",
	};

	add_recipe(maps_memory(operation) && one_in(2) ? "obstruct address-space" : others[below(ARRAY_SIZE(others))],
		   WHOLE_REGION);
}

static bool has_step_since(int first, const char *name)
{
	for (int i = first; i < sequence->length; i++)
		if (!strcmp(operations[sequence->steps[i].operation]->name, name))
			return true;
	return false;
}

/* Undoes what the last episode has left, or most of it. */
static void add_fresh_start(int last_episode)
{
	static const char *const undoing[][2] = {
		{ "fork-hold", "reap" }, { "pin", "unpin" },	      { "vmsplice", "unpin" },
		{ "truncate", "extend" }, { "mremap", "mremap home" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(undoing); i++)
		if (has_step_since(last_episode, undoing[i][0]) && (i + 1 < ARRAY_SIZE(undoing) || !one_in(4)))
			add_recipe(undoing[i][1], WHOLE_REGION);
	if (!one_in(8))
		add_recipe("mmap-fixed", WHOLE_REGION);
	if (has(SHARED) && !one_in(4))
		add_recipe("punch", WHOLE_REGION);
}

/* A state, perhaps on top of others, then operations on it, then a look at what became of it */
static void add_episode(uint64_t allowed, uint64_t lasting)
{
	static int start;
	struct range focus;
	bool is_plain;
	int state;

	if (sequence->length > 3)
		add_fresh_start(start);
	start = sequence->length;
	keeps_folios_whole = has(LARGE) && one_in(has(THP) ? 2 : 3);
	if (keeps_folios_whole && allowed != lasting)
		allowed &= ~splitting_states;
	state = random_state_of(wanted_states() & allowed ?: allowed);
	focus = focus_range();
	/* What comes on top can also keep the state from coming about, so some episodes have nothing. */
	is_plain = one_in(3);
	if (!is_plain)
		add_settings(focus, true);
	if (!is_plain && one_in(2))
		add_state(random_state_of(allowed & ~lasting ?: usable_states & ~lasting), focus);
	add_state(state, focus);
	if (!is_plain)
		add_settings(focus, false);
	/* Without a memory error, this would be one more episode of the plain model. */
	if (has(POISONING) && !strstr(states[state].recipe, "hwpoison"))
		add_recipe(one_in(3) ? "soft-offline" : "hwpoison", focus);
	for (bool is_first = !has(POISONING); is_first || one_in(is_plain ? 4 : 2); is_first = false) {
		int operation = pick_operation(state);

		if (is_obstacle(&states[state]) || (!is_plain && one_in(maps_memory(operation) ? 2 : 4)))
			add_obstacle(operation);
		add_any(operation, range_around(focus));
	}
	add_aftermath(state, focus);
}

static void add_episodes(int steps)
{
	uint64_t lasting = 0;

	/* Nothing undoes a seal, so that comes last. */
	for (int i = 0; i < state_count; i++)
		lasting |= (uint64_t)!!(states[i].flags & SEALED) << i;
	while (sequence->length < steps - 2 * EPISODE_STEPS || sequence->length < steps / 4)
		add_episode(usable_states & ~lasting, lasting);
	add_episode(wanted_states() & lasting && one_in(2) ? lasting : usable_states, lasting);
}

/*
 * Swarm testing (Groce and others, 2012): each sequence draws on a few
 * operations only. Rare combinations then come up often and undisturbed.
 */
static void add_swarm(int length)
{
	long percent = 8 + below(30);
	int bag[MAX_OPERATIONS * 10], size = 0;

	while (!size)
		for (int i = 0; i < operation_count; i++) {
			int weight = operations[i]->weight;

			if (weight >= STAPLE_WEIGHT || below(100) < percent + 2 * weight)
				for (int copy = 0; copy < weight; copy++)
					bag[size++] = i;
		}
	while (length--)
		add_any(bag[below(size)], random_range());
}

/* Each operation gets its turn, as often as its weight says. The racers bring their own writes. */
static int deal_operation(void)
{
	static int deck[MAX_OPERATIONS * STAPLE_WEIGHT], left;
	int place, operation;

	if (!left)
		for (int i = 0; i < operation_count; i++)
			for (int copy = 0; copy < operations[i]->weight % STAPLE_WEIGHT; copy++)
				deck[left++] = i;
	operation = deck[place = below(left)];
	deck[place] = deck[--left];
	return operation;
}

static void add_racing_loop(void)
{
	/* Racers fault only on pages that have gone, and few operations take any away. */
	int dealt[RACING_OPERATIONS], drop = one_in(3) ? -1 : find_operation("dontneed");

	for (int i = 0; i < RACING_OPERATIONS; i++)
		dealt[i] = deal_operation();
	for (int i = 0; i < RACING_STEPS; i++) {
		add_any(dealt[i % RACING_OPERATIONS], random_range());
		if (i % RACING_OPERATIONS == 0)
			add_any(drop, random_range());
	}
}

void generate(struct sequence *made, uint64_t seed, long round, int steps)
{
	(sequence = made)->length = 0;
	random_state = seed;
	/* Changing the device is slow, so several rounds keep to one. */
	swap_device = (run_seed() + round / ROUNDS_PER_DEVICE) % 3;
	add(find_operation("swap-to"), WHOLE_REGION, swap_device);
	if (has(BACKGROUND))
		for (int chores = has(RACERS) ? below(2) : 1 + below(2); chores; chores--)
			add_any(find_operation("background"), WHOLE_REGION);
	if (has(RACERS))
		add_racing_loop();
	else if (one_in(4))
		add_swarm(steps / 2);
	else
		add_episodes(steps);
}

static void add_steps(const struct sequence *from, int first, int end)
{
	for (const struct step *step = from->steps + first; step < from->steps + end; step++)
		add(step->operation, step->range, step->choice);
}

/* Puts something new in place of a few steps: operations on the same pages, a state, or another's end. */
static void change_one_place(const struct sequence *other)
{
	static struct sequence before;
	int at, end;
	struct range range;

	before = *sequence;
	at = sequence->length = 1 + below(before.length);
	end = at + (one_in(3) ? 1 + below(3) : 0);
	range = before.steps[at - 1].range.count < region.count ? before.steps[at - 1].range : focus_range();
	if (one_in(8)) {
		add_steps(other, below(other->length), other->length);
		return;
	}
	if (one_in(3) && !has(RACERS))
		add_state(random_state_of(usable_states), range);
	else if (one_in(6))
		add_any(find_operation("obstruct"), range);
	else
		add_any(pick_operation(random_state_of(usable_states)), one_in(2) ? range : range_around(range));
	add_steps(&before, end, before.length);
}

void mutate(struct sequence *changed, const struct sequence *other, uint64_t seed)
{
	sequence = changed;
	keeps_folios_whole = false;
	random_state = seed;
	for (int changes = 2 + below(has(RACERS) ? 2 : 10); changes && changed->length && other->length; changes--)
		change_one_place(other);
	sequence->length = MIN(sequence->length, has(RACERS) ? HUNT_STEPS / 3 : HUNT_STEPS);
}
