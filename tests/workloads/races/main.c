/* races --memory KIND [OPTION...]. docs/races.md has the options. */
#include "trial.h"

/* Of --work. An operation costs more on the others, and ppc64le has fewer to choose from. */
#if defined(__powerpc64__)
#define PERCENT_OF_WORK 35
#elif defined(__aarch64__)
#define PERCENT_OF_WORK 60
#else
#define PERCENT_OF_WORK 100
#endif
#define USUAL_OPERATIONS 2000

struct search search = { .kind = "anonymous" };

static void read_corpus(const char *text)
{
	char *rest = strdup(text), *sequence;

	while ((sequence = strsep(&rest, "|")) && search.corpus_size < MAX_CORPUS)
		if (*sequence)
			search.corpus[search.corpus_size++] = sequence;
}

static void report_work(bool list_missed)
{
	if (has(RACERS)) {
		metric("racing_faults", shared->faults);
		metric("racing_accesses", shared->overlaps);
	} else {
		report_combinations(list_missed);
	}
	if (has(BACKGROUND))
		metric("background_operations", shared->background_steps);
}

/*
 * The kernel writes to a thread's rseq area whenever the thread has been preempted. If that needs
 * a copy of the page, and the allocation is one that is made to fail, the thread gets a SIGSEGV.
 */
static void restart_without_rseq(char **argv)
{
	if (getenv("GLIBC_TUNABLES"))
		return;
	setenv("GLIBC_TUNABLES", "glibc.pthread.rseq=0", 1);
	must(execvp(argv[0], argv));
}

int main(int argc, char **argv)
{
	bool racing = false, background = false, poison = false, list_missed = false, no_zswap = false;
	const char *steps = NULL, *known_bugs = "", *corpus = "";
	long round = 0, huge_kib = 0, work = 0;
	int findings = 0;

	(void)argc;
	restart_without_rseq(argv);
	OPTIONS(argv, { "memory", .text = &search.kind }, { "huge-kib", .number = &huge_kib },
		{ "racing", .flag = &racing }, { "background", .flag = &background },
		{ "poison", .flag = &poison }, { "operations", .number = &search.operations },
		{ "seconds", .number = &search.seconds }, { "list-missed", .flag = &list_missed },
		{ "keep-going", .flag = &search.keeps_going }, { "known-bugs", .text = &known_bugs },
		{ "no-zswap", .flag = &no_zswap },
		{ "work", .number = &work },
		{ "hunt", .flag = &search.is_hunt }, { "corpus", .text = &corpus },
		{ "ops", .text = &steps }, { "round", .number = &round }, { "trace", .flag = &is_tracing });
	search.operations = search.operations ?: work ? work * PERCENT_OF_WORK / 100 : USUAL_OPERATIONS;
	shared = mmap(NULL, sizeof(*shared), PROT_RW, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	must(dup2(STDOUT_FILENO, TRACE_FD));
	look_for_known_bugs(known_bugs);
	is_in_helper = true;
	choose_kind(search.kind, (racing ? RACERS : 0) | (racing || background ? BACKGROUND : 0) |
		    (poison ? POISONING : 0), huge_kib);
	is_in_helper = false;
	region.traits &= no_zswap ? ~HAS_ZSWAP : ~0ull;
	list_operations();
	plan_combinations();
	read_corpus(corpus);
	if (search.is_hunt)
		open_mark();
	prepare_machine();
	note_accounts();
	if (steps)
		replay(steps, round);
	else
		findings = explore();
	leave_machine();
	if (!steps)
		report_work(list_missed);
	return findings > 0;
}
