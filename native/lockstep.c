/*
 * Preloaded into QEMU for a deterministic guest: its main loop and its CPU
 * thread take turns, and the CPU thread does not see the host's clock.
 *
 * With -icount sleep=off, the main loop moves the clock forward whenever it
 * finds every guest CPU idle. Left alone, it sometimes does so while the CPU
 * thread is still going round the CPUs, and the host then decides which CPU
 * wakes first. Here the turn changes only when one of the two threads releases
 * QEMU's big lock, at points that follow from the guest's own execution.
 */
#include <dlfcn.h>
#include <poll.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <time.h>
#include <unistd.h>

#define CPU_THREAD_NAME "ALL CPUs/TCG" /* with -name debug-threads=on */
/* A guest that never idles must still let the monitor answer. */
#define UNLOCKS_PER_TURN 1024
#define UNLOCKS_PER_REPORT 1000000
#define MICROSECONDS_PER_LOOK 50

static _Thread_local enum { OTHER, MAIN, CPUS } role;
static pthread_mutex_t *_Atomic big_lock; /* NULL until the CPU thread first waits */
static sem_t main_turn, cpus_turn;

__attribute__((constructor)) static void start(void)
{
	role = MAIN;
	sem_init(&main_turn, 0, 0);
	sem_init(&cpus_turn, 0, 0);
}

static int real_unlock(pthread_mutex_t *mutex)
{
	static int (*_Atomic unlock)(pthread_mutex_t *);

	if (!unlock)
		unlock = dlsym(RTLD_NEXT, "pthread_mutex_unlock");
	return unlock(mutex);
}

static void await_turn(void)
{
	while (sem_wait(role == MAIN ? &main_turn : &cpus_turn))
		;
}

static void pass_turn(void)
{
	sem_post(role == MAIN ? &cpus_turn : &main_turn);
	await_turn();
}

/*
 * Before QEMU 8.1, a CPU that runs until a timer is due leaves the next one an
 * empty turn, and this can repeat for ever. After a kick, timers run between turns.
 */
static void kick_cpus(void)
{
	static void (*kick)(void *);
	static bool has_looked;

	if (!has_looked)
		kick = dlsym(RTLD_DEFAULT, "rr_kick_vcpu_thread");
	has_looked = true;
	if (kick)
		kick(NULL);
}

int pthread_mutex_unlock(pthread_mutex_t *mutex)
{
	static unsigned long unlocks;
	int error = real_unlock(mutex);

	if (mutex != big_lock || role == OTHER)
		return error;
	/* The CPU thread unlocks several times at each spin hint, and seldom otherwise. */
	if (role == CPUS && ++unlocks % UNLOCKS_PER_REPORT == 0)
		fputs("faultfarm: a million unlocks\n", stderr);
	if (role == CPUS && unlocks % UNLOCKS_PER_TURN == 0)
		kick_cpus();
	if (role == MAIN || unlocks % UNLOCKS_PER_TURN == 0)
		pass_turn();
	return error;
}

static int is_cpu_thread(void)
{
	char name[16];

	return !prctl(PR_GET_NAME, name) && !strcmp(name, CPU_THREAD_NAME);
}

/* To its caller, a turn of the other thread is a spurious wake-up. */
int pthread_cond_wait(pthread_cond_t *condition, pthread_mutex_t *mutex)
{
	/* Not through dlsym(), which gives an obsolete version before glibc 2.36 */
	static const struct timespec never = { .tv_sec = 0x7fffffff };

	if (!big_lock && is_cpu_thread()) {
		role = CPUS;
		big_lock = mutex;
		fputs("faultfarm: in lockstep\n", stderr); /* targets/qemu/deterministic.py looks for it */
		real_unlock(mutex);
		await_turn();
	} else if (mutex == big_lock && role != OTHER) {
		real_unlock(mutex);
		pass_turn();
	} else {
		return pthread_cond_clockwait(condition, mutex, CLOCK_MONOTONIC, &never);
	}
	return pthread_mutex_lock(mutex);
}

/*
 * QEMU sizes each CPU's TLB by how full it was in the last 100 ms of the host's
 * time. The size decides which stale entries survive, and a racing guest sees that.
 */
int gettimeofday(struct timeval *restrict time, void *restrict zone)
{
	static unsigned long microseconds;
	struct timespec now;

	(void)zone;
	if (role == CPUS) {
		microseconds += MICROSECONDS_PER_LOOK;
		*time = (struct timeval){ microseconds / 1000000, microseconds % 1000000 };
	} else {
		clock_gettime(CLOCK_REALTIME, &now);
		*time = (struct timeval){ now.tv_sec, now.tv_nsec / 1000 };
	}
	return 0;
}

/* The main loop has the turn, so the guest would stand still while it waited. */
int ppoll(struct pollfd *fds, nfds_t count, const struct timespec *timeout, const sigset_t *mask)
{
	struct timespec left = { 0 };

	if (big_lock && role == MAIN)
		timeout = &left;
	else if (timeout)
		left = *timeout;
	return syscall(SYS_ppoll, fds, count, timeout ? &left : NULL, mask, _NSIG / 8);
}
