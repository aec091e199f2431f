/* The search: sequences of operations, and the trials that run them. */
#ifndef TRIAL_H
#define TRIAL_H

#include "operations.h"

#define MAX_STEPS 256
#define HUNT_STEPS 72
#define MAX_CORPUS 64

struct sequence {
	struct step {
		int operation; /* in the list of usable ones */
		int choice;
		struct range range;
	} steps[MAX_STEPS];
	int length;
};

/* search.c */
extern struct search {
	const char *kind;
	long operations, seconds; /* how much to do; seconds only if it is not 0 */
	bool keeps_going, is_hunt;
	const char *corpus[MAX_CORPUS];
	int corpus_size;
} search;
int explore(void);
void replay(const char *text, long round);

/* sequence.c */
extern const struct operation *operations[MAX_OPERATIONS];
extern int operation_count;
void list_operations(void);
int find_operation(const char *name); /* -1 if it is not usable */
int choice_count(int operation);
int find_choice(int operation, const char *word);
const char *describe_step(const struct step *step);
const char *describe(const struct sequence *sequence);
void parse(struct sequence *sequence, const char *text);

/* states.c */
struct state {
	const char *name;
	const char *recipe; /* steps without their pages; "rest" leaves out the first page */
	uint64_t needs, never;
	unsigned int flags; /* that a page in this state has */
	bool is_rechecked;  /* its recipe also shows whether an operation has done it harm */
	bool is_shared;	    /* with other mappings */
	bool is_fragile;    /* harm to it shows only when the page is evicted */
	bool splits;	    /* its recipe needs a few small pages */
	int weight;	    /* how often it comes, if more often than others */
	const char *undo;   /* what lets the page go again, if it is held */
	/* Steps that add it to another state, before or after that one's recipe, and how often */
	const char *setting;
	bool comes_first;
	int percent;
};
extern const struct state states[];
extern const int state_count;
uint64_t states_in(struct range range);
bool is_possible(const struct state *state);
bool is_obstacle(const struct state *state);

/* combinations.c */
void list_combinations(uint64_t usable_states);
uint64_t wanted_states(void);
int random_state_of(uint64_t choices);
int pick_operation(int state);
void report_combinations(bool list_missed);

/* generate.c */
extern bool keeps_folios_whole;
long below(long limit); /* the next random choice for the sequence that is being made */
void plan_combinations(void);
void generate(struct sequence *sequence, uint64_t seed, long round, int steps);
void mutate(struct sequence *sequence, const struct sequence *other, uint64_t seed);

/* trial.c: NULL, or what went wrong */
#define STALL_TICKS 200
#define QUICK_STALL_TICKS 10 /* for a step that has hung before */
struct effort {
	long loops;	 /* of the sequence */
	int stall_ticks; /* that one step may take */
};
const char *run_trial(const struct sequence *sequence, uint64_t seed, struct effort effort);

/* machine.c */
void prepare_machine(void);
void restore_machine(void);
void leave_machine(void);
void allow_starving(bool on);

/* accounting.c */
void note_accounts(void);
const char *changed_account(bool *is_exact, int patience);

/* shrink.c */
bool is_same_failure(const char *one, const char *other);
typedef const char *trial_function(const struct sequence *sequence, uint64_t seed, struct effort effort);
const char *shrink(struct sequence *sequence, const char *failure, trial_function *try, uint64_t seed,
		   struct effort effort);

#endif
