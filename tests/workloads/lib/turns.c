/*
 * Each task does one step in its turn, while the others wait in user space. So no task waits for a
 * lock, and the kernel's work does not depend on where a CPU happened to be interrupted. Each CPU
 * stays in its address space, and gets the TLB shootdowns that it would get at work.
 */
#include <sched.h>
#include <time.h>
#include "workload.h"

#define LOOKS_PER_SLEEP 100000

/* Shared, since tasks may be processes */
struct turns {
	pthread_barrier_t gate;
	long tasks, rounds, operations;
	bool with_sharing, share_cpus;
	atomic_long arrived, turn;
};

void spin_hint(void)
{
#if defined(__x86_64__)
	__asm__ volatile("pause");
#elif defined(__aarch64__)
	__asm__ volatile("yield");
#elif defined(__powerpc64__)
	__asm__ volatile("or 1,1,1; or 2,2,2");
#endif
}

struct turns *open_turns(long tasks, long rounds, bool with_sharing)
{
	struct turns *turns = (struct turns *)map_guarded(page_size, MAP_SHARED | MAP_POPULATE, -1);
	pthread_barrierattr_t shared;

	*turns = (struct turns){ .tasks = tasks, .rounds = rounds, .with_sharing = with_sharing,
				 .share_cpus = tasks > cpu_count() };
	pthread_barrierattr_init(&shared);
	pthread_barrierattr_setpshared(&shared, PTHREAD_PROCESS_SHARED);
	pthread_barrier_init(&turns->gate, &shared, tasks + 1);
	return turns;
}

static void schedule_as(int policy)
{
	must(sched_setscheduler(0, policy, &(struct sched_param){ policy == SCHED_FIFO }));
}

static long coarse_time(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC_COARSE, &time);
	return time.tv_nsec;
}

/* Timers that were put off while this CPU was idle expire at its next tick. */
static void run_until_after_tick(void)
{
	for (int ticks = 0; ticks < 2; ticks++)
		for (long tick = coarse_time(); coarse_time() == tick;)
			for (int i = 0; i < 64; i++)
				__asm__ volatile(".rept 256; nop; .endr");
}

static void await(struct turns *turns, atomic_long *counter, long value)
{
	for (long looks = 1; *counter < value; looks++)
		if (looks % LOOKS_PER_SLEEP == 0)
			usleep(100); /* the step may be waiting for a kernel thread on this CPU */
		else if (turns->share_cpus)
			sched_yield();
		else
			spin_hint();
}

static void meet(struct turns *turns)
{
	pthread_barrier_wait(&turns->gate);
}

void take_turns(struct turns *turns, long index, const struct taker *taker, void *argument)
{
	long last = turns->rounds * turns->tasks;

	/* In order, since the order of mmap calls decides the shape of the VMA tree. */
	for (long turn = 0; turn < turns->tasks; turn++) {
		meet(turns);
		if (turn != index)
			continue;
		run_on_cpu(taker->stands_by ? cpu_count() - 1 : index);
		/* Its children then run in one order, and not by the time that they have used. */
		if (!taker->stands_by)
			schedule_as(SCHED_FIFO);
		if (!index)
			open_mark();
		if (taker->prepare)
			taker->prepare(argument);
	}
	meet(turns); /* ready */
	meet(turns); /* go */
	schedule_as(SCHED_OTHER);
	run_until_after_tick();
	if (!taker->stands_by)
		schedule_as(SCHED_FIFO);
	turns->arrived++;
	await(turns, &turns->arrived, turns->tasks);
	if (!index)
		send_mark(turns->with_sharing ? COUNT_SHARING_MARK : COUNT_MARK);
	for (long turn = index; turn < last; turn += turns->tasks) {
		await(turns, &turns->turn, turn);
		turns->operations += taker->step(argument);
		turns->turn++;
	}
	if (!index) {
		await(turns, &turns->turn, last);
		send_mark(DEFERRED_MARK);
		turns->turn++;
	}
	await(turns, &turns->turn, last + 1);
	schedule_as(SCHED_OTHER);
	meet(turns); /* done */
	meet(turns); /* counted */
}

/* RCU callbacks belong to the work that queued them, and not to the work that they interrupt. */
void count_turns(struct turns *turns)
{
	for (long turn = 0; turn <= turns->tasks; turn++)
		meet(turns);
	open_mark();
	await_rcu();
	meet(turns);
	meet(turns);
	await_rcu();
	send_mark(END_MARK);
	meet(turns);
	metric("counted_operations", turns->operations);
}
