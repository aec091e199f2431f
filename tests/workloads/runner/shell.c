/* For `faultfarm shell`: in place of the plan's one case, a shell on the console. */
#include <fcntl.h>
#include <sys/ioctl.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include "runner.h"

#define SHARED "/host"

/* /dev/console cannot be a controlling terminal, so Ctrl-C would do nothing there. */
static int open_terminal(void)
{
	char active[64] = "", path[80];
	const char *last;

	read_text("/sys/class/tty/console/active", active, sizeof(active));
	last = strrchr(active, ' ');
	snprintf(path, sizeof(path), "/dev/%s", last ? last + 1 : active);
	return open(path, O_RDWR);
}

static _Noreturn void become_shell(const struct test_case *test, const char *size)
{
	struct winsize window = { 0 };
	int terminal;

	setsid();
	terminal = open_terminal();
	for (int fd = 0; terminal >= 0 && fd <= STDERR_FILENO; fd++)
		dup2(terminal, fd);
	ioctl(STDIN_FILENO, TIOCSCTTY, 1);
	if (sscanf(size, "%hux%hu", &window.ws_row, &window.ws_col) == 2)
		ioctl(STDIN_FILENO, TIOCSWINSZ, &window);
	for (int i = 0; i < test->environment.count; i++)
		putenv(test->environment.items[i]);
	setenv("PS1", "guest:\\w# ", 1);
	puts("faultfarm: this is the guest's shell. The workloads are in /faultfarm/bin.");
	puts("`exit` powers off, and Ctrl-] quits at once.");
	fflush(stdout);
	execlp("bash", "bash", "--norc", NULL);
	execlp("sh", "sh", NULL);
	fail("the image has no shell: %s", strerror(errno));
}

void run_shell(struct test_case *test, const char *size)
{
	pid_t shell;

	/* Each only if the kernel can */
	test->swap = is_expected("ram-disk") && !access("/proc/swaps", F_OK);
	test->disk = is_expected("second-ram-disk") && is_expected("ext4");
	set_up(test);
	if (!mkdir(SHARED, 0755) && mount("host", SHARED, "9p", 0, "trans=virtio,msize=262144"))
		rmdir(SHARED);
	if (chdir(SHARED))
		must(chdir("/tmp"));
	if (!(shell = fork_child()))
		become_shell(test, size);
	while (wait(NULL) != shell)
		;
	sync();
}
