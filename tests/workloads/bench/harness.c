/*
 * Warm up, then time and count the same stretch of work. A fixed amount of work is not timed. It
 * is done twice: by workers that take turns, for its costs, and then at once, for the counters.
 */
#include "bench.h"

#define WARM_UP_SHARE 0.2

long worker_count = 1, steps;

static const struct load *load;
static double seconds;
static atomic_long disturbances;
static struct turns *turns;
static bool has_cpu_to_disturb; /* otherwise the last worker does that too, in its turn */
static _Thread_local bool takes_turns;

/* Shared, since workers may be processes */
static struct board {
	pthread_barrier_t gate;
	double started;
	atomic_bool is_over;
	struct worker workers[];
} *board;

static void meet(void)
{
	pthread_barrier_wait(&board->gate);
}

void stay_busy(void)
{
	if (steps) /* or each shootdown would wait for the end of this CPU's time slice */
		spin_hint();
}

void let_children_spread(void)
{
	if (!takes_turns)
		run_anywhere();
}

static long repeat(struct worker *worker, long count, double end)
{
	long operations = 0;

	do
		operations += load->step(worker);
	while (steps ? --count > 0 : now() < end);
	return operations;
}

static void warm_up(void *worker)
{
	if (load->enter)
		load->enter(worker);
	repeat(worker, 1, now() + seconds * WARM_UP_SHARE);
}

static long step_once(void *argument)
{
	struct worker *worker = argument;
	long operations = load->step(worker);

	if (load->disturb && !has_cpu_to_disturb && worker->index == worker_count - 1)
		load->disturb();
	return operations;
}

static void work(long index)
{
	/* A copy on the stack, so that workers share no cache line of ours. */
	struct worker worker = { .index = index, .random = run_seed() + index, .fd = -1 };

	if (steps) {
		takes_turns = true;
		take_turns(turns, index, &(struct taker){ warm_up, .step = step_once }, &worker);
		takes_turns = false;
	} else {
		run_on_cpu(index);
		warm_up(&worker);
	}
	meet(); /* warm */
	meet(); /* go */
	worker.operations = repeat(&worker, steps, board->started + seconds);
	worker.finished = now();
	board->workers[index] = worker;
	meet(); /* done */
	meet(); /* counted */
}

static void disturb(long unused)
{
	(void)unused;
	run_on_cpu(cpu_count() - 1);
	for (; !stopping; disturbances++)
		load->disturb();
}

static long disturb_once(void *unused)
{
	(void)unused;
	load->disturb();
	return 0;
}

static void disturb_in_turns(long unused)
{
	(void)unused;
	take_turns(turns, worker_count, &(struct taker){ .step = disturb_once, .stands_by = true },
		   NULL);
}

static void count_costs(void)
{
	struct crew *disturber = has_cpu_to_disturb ? start_threads(1, disturb_in_turns) : NULL;

	count_turns(turns);
	if (disturber)
		join_threads(disturber);
}

/* Or the others would wait at the gate for ever. */
static void on_child_exit(int unused)
{
	(void)unused;
	if (!board->is_over)
		_exit(EXIT_FAILURE);
}

static void start_processes(void)
{
	signal(SIGCHLD, on_child_exit);
	for (long index = 0; index < worker_count; index++)
		if (!fork_child()) {
			signal(SIGCHLD, SIG_DFL);
			work(index);
			_exit(0);
		}
}

static void open_board(void)
{
	size_t bytes = sizeof(*board) + worker_count * sizeof(struct worker);
	pthread_barrierattr_t shared;

	board = (struct board *)map_pages(bytes, MAP_SHARED | MAP_POPULATE, -1);
	pthread_barrierattr_init(&shared);
	pthread_barrierattr_setpshared(&shared, PTHREAD_PROCESS_SHARED);
	pthread_barrier_init(&board->gate, &shared, worker_count + 1);
}

static void report(double disturbance_rate)
{
	double finished = 0, operations = 0;

	for (long index = 0; index < worker_count; index++) {
		operations += board->workers[index].operations;
		finished = MAX(finished, board->workers[index].finished);
	}
	metric("operations", operations);
	if (!steps)
		metric("rate", operations / (finished - board->started));
	if (!steps && load->disturb)
		metric("writer_rate", disturbance_rate);
	if (load->report)
		load->report();
}

void measure(const struct load *chosen, bool as_processes, double duration)
{
	double disturbance_rate;
	bool has_writer;

	load = chosen;
	seconds = duration;
	open_board();
	/* A busy CPU is only for the counters. Its shootdowns would dilute the cost of the path. */
	has_writer = load->disturb && load->disturb != stay_busy;
	has_cpu_to_disturb = has_writer && worker_count < cpu_count();
	if (steps)
		turns = open_turns(worker_count + has_cpu_to_disturb, steps, worker_count > 1 || has_writer);
	if (load->prepare)
		load->prepare();
	if (as_processes)
		start_processes();
	else
		start_threads(worker_count, work);
	if (steps)
		count_costs();
	if (load->disturb)
		start_threads(1, disturb);
	meet();
	forget_latencies();
	begin_counting();
	board->started = now();
	disturbances = 0;
	meet();
	meet();
	disturbance_rate = disturbances / (now() - board->started);
	end_counting();
	stopping = board->is_over = true;
	meet();
	report(disturbance_rate);
}
