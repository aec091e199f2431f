/* Warm up, then time and count the same stretch of work. */
#include "bench.h"

#define WARM_UP_SHARE 0.2

long worker_count = 1;

static const struct load *load;
static double seconds;
static atomic_long disturbances;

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

static long repeat_until(struct worker *worker, double end)
{
	long operations = 0;

	do
		operations += load->step(worker);
	while (now() < end);
	return operations;
}

static void work(long index)
{
	/* A copy on the stack, so that workers share no cache line of ours. */
	struct worker worker = { .index = index, .random = run_seed() + index, .fd = -1 };

	run_on_cpu(index);
	if (load->enter)
		load->enter(&worker);
	repeat_until(&worker, now() + seconds * WARM_UP_SHARE);
	meet(); /* warm */
	meet(); /* go */
	worker.operations = repeat_until(&worker, board->started + seconds);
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
	metric("rate", operations / (finished - board->started));
	if (load->disturb)
		metric("writer_rate", disturbance_rate);
	if (load->report)
		load->report();
}

void measure(const struct load *chosen, bool as_processes, double duration)
{
	double disturbance_rate;

	load = chosen;
	seconds = duration;
	open_board();
	if (load->prepare)
		load->prepare();
	if (as_processes)
		start_processes();
	else
		start_threads(worker_count, work);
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
