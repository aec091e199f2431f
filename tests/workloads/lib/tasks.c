/* Threads that start together, and children whose failure is ours. */
#include <linux/membarrier.h>
#include <sched.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>
#include "workload.h"

atomic_bool stopping;

struct member {
	pthread_t thread;
	struct crew *crew;
	long index;
};

struct crew {
	void (*work)(long index);
	pthread_barrier_t start;
	double started;
	long count;
	struct member members[];
};

double now(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return time.tv_sec + time.tv_nsec / 1e9;
}

static void *run_member(void *argument)
{
	struct member *member = argument;

	pthread_barrier_wait(&member->crew->start);
	member->crew->work(member->index);
	return NULL;
}

struct crew *start_threads(long count, void (*work)(long index))
{
	struct crew *crew = malloc(sizeof(*crew) + count * sizeof(struct member));

	check(crew, "out of memory");
	crew->work = work;
	crew->count = count;
	pthread_barrier_init(&crew->start, NULL, count + 1);
	for (long i = 0; i < count; i++) {
		struct member *member = &crew->members[i];

		*member = (struct member){ .crew = crew, .index = i };
		errno = pthread_create(&member->thread, NULL, run_member, member);
		check(!errno, "cannot start a thread: %s", strerror(errno));
	}
	crew->started = now();
	pthread_barrier_wait(&crew->start);
	return crew;
}

void join_threads(struct crew *crew)
{
	for (long i = 0; i < crew->count; i++)
		pthread_join(crew->members[i].thread, NULL);
	free(crew);
}

double run_threads(long count, void (*work)(long index))
{
	struct crew *crew = start_threads(count, work);
	double started = crew->started;

	join_threads(crew);
	return now() - started;
}

pid_t fork_child(void)
{
	pid_t child;

	must(child = fork());
	return child;
}

void wait_for(pid_t child)
{
	int status;

	must(waitpid(child, &status, 0));
	check(!WIFSIGNALED(status), "a child died of %s", signal_name(WTERMSIG(status)));
	if (WEXITSTATUS(status))
		_exit(WEXITSTATUS(status)); /* The child has said why. */
}

/*
 * Until the callbacks of what has been done so far have had time to run. One that another CPU has
 * queued may miss the first grace period, and runs at that CPU's next tick after the second.
 */
void await_rcu(void)
{
	for (int i = 0; i < 2; i++)
		syscall(SYS_membarrier, MEMBARRIER_CMD_GLOBAL, 0, 0);
	usleep(25 * 1000);
}

/* In a deterministic guest, a CPU that waits by spinning can starve the one that it waits for. */
void give_way(long looks)
{
	if (looks < 16)
		sched_yield();
	else
		usleep(100);
}
