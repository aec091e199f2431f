/* Loads made of whole programs. */
#include <fcntl.h>
#include <linux/random.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <sys/un.h>
#include "bench.h"

#define REDIS_SOCKET "/tmp/redis.socket"
#define REDIS_REQUESTS 1000
#define HACKBENCH_FDS 4
#define HACKBENCH_LOOPS 25

#define TEXT(macro) QUOTED(macro)
#define QUOTED(word) #word
#define START(...) start((const char *const[]){ __VA_ARGS__, NULL })

static pid_t start(const char *const command[])
{
	pid_t child = fork_child();

	if (child)
		return child;
	must(dup2(open("/dev/null", O_WRONLY), STDOUT_FILENO));
	execvp(command[0], (char *const *)command);
	perror(command[0]);
	_exit(127);
}

/* What a short compiler run asks of mm: a program's text, a heap that grows, and an exit. */
void act_as_compiler(void)
{
	for (int i = 0; i < 4; i++)
		write_pages(sbrk(16 * page_size), 16);
}

static long compile(struct worker *worker)
{
	(void)worker;
	wait_for(START("/proc/self/exe", "--compiler"));
	return 1;
}

/* Each worker runs one group of threads. An operation is a message. */
static long hackbench(struct worker *worker)
{
	(void)worker;
	let_children_spread();
	wait_for(START("hackbench", "--threads", "--groups=1", "--fds=" TEXT(HACKBENCH_FDS),
		       "--loops=" TEXT(HACKBENCH_LOOPS)));
	return HACKBENCH_FDS * HACKBENCH_FDS * HACKBENCH_LOOPS;
}

/* The runner ends it. */
static void start_redis(void)
{
	int bits = 256;

	/* Or its getrandom() would spin for seconds, to gather entropy that a guest does not have. */
	if (steps)
		must(ioctl(open("/dev/random", O_WRONLY | O_CLOEXEC), RNDADDTOENTCNT, &bits));
	unlink(REDIS_SOCKET);
	START("redis-server", "--port", "0", "--unixsocket", REDIS_SOCKET, "--save", "",
	      "--dbfilename", "redis.rdb", "--ignore-warnings", "ARM64-COW-BUG");
	for (double end = now() + 20; access(REDIS_SOCKET, F_OK); usleep(10 * 1000))
		check(now() < end, "redis-server did not start");
	unlink("redis.rdb");
}

/* In every step, or a save would land in some boots' counts and not in others'. */
static void save_in_background(void)
{
	struct sockaddr_un address = { AF_UNIX, REDIS_SOCKET };
	char reply[128];
	int fd;

	must(fd = socket(AF_UNIX, SOCK_STREAM, 0));
	must(connect(fd, (struct sockaddr *)&address, sizeof(address)));
	for (double end = now() + 20;; usleep(5 * 1000)) {
		must(dprintf(fd, "BGSAVE\r\n"));
		check(read(fd, reply, sizeof(reply)) > 0 && now() < end, "redis does not save");
		if (reply[0] == '+')
			break;
	}
	close(fd);
}

/* Its writes meet copy-on-write. */
static long redis(struct worker *worker)
{
	(void)worker;
	let_children_spread();
	save_in_background();
	wait_for(START("redis-benchmark", "-s", REDIS_SOCKET, "-t", "set", "-c", "4", "-P", "10",
		       "-d", "2048", "-r", "20000", "-n", TEXT(REDIS_REQUESTS), "-q"));
	return REDIS_REQUESTS;
}

const struct load program_loads[] = {
	{ "kernbench", compile, .prepare = NULL },
	{ "hackbench", hackbench, .prepare = NULL },
	{ "redis", redis, .prepare = start_redis },
	{ 0 },
};
