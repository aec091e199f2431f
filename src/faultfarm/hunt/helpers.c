/*
 * The helpers of a reproducer. reproducer.py takes the includes, and then only
 * the blocks that the program uses. Each block stands before those that use it.
 */

#define _GNU_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <linux/loop.h>
#include <linux/userfaultfd.h>
#include <poll.h>
#include <pthread.h>
#include <sched.h>
#include <setjmp.h>
#include <signal.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/vfs.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define FILE_FD 30

#define UFFD_FD 31

#define HOLDER_IN_FD 36
#define HOLDER_OUT_FD 37

#define PIN_FD 38

#define FAIL_NTH_FD 40

#define READ 0
#define WRITE 1

static __thread long result; /* of the last call or access: minus its error or signal */

static __thread uint64_t value;

#define LONGS(a, b, c, d, e, f, ...) (long)(a), (long)(b), (long)(c), (long)(d), (long)(e), (long)(f)
#define SYS(name, ...) checked(syscall(SYS_##name, LONGS(__VA_ARGS__, 0, 0, 0, 0, 0, 0)))
static long checked(long returned)
{
	return returned == -1 ? -errno : returned;
}

#define bug_if(condition) report_if(condition, #condition, __LINE__)
static void report_if(bool has_shown, const char *condition, int line)
{
	if (!has_shown)
		return;
	dprintf(STDOUT_FILENO, "FAIL: line %d: %s\n", line, condition);
	_exit(1);
}

static void keep_as(int fd)
{
	dup2(result, fd);
	close(result);
}

static void put(const char *path, const char *text)
{
	int fd = open(path, O_WRONLY);

	result = checked(write(fd, text, strlen(text)));
	close(fd);
}

static char *text_of(const char *path)
{
	static __thread char text[1 << 17];
	int fd = open(path, O_RDONLY);
	ssize_t length = 0, got;

	while ((got = read(fd, text + length, sizeof(text) - 1 - length)) > 0)
		length += got;
	close(fd);
	text[length] = '\0';
	return text;
}

static long number_in(const char *path, const char *name)
{
	char *field = strstr(text_of(path), name);

	return field ? (long)strtoul(field + strlen(name) + !!*name, NULL, 10) : -1;
}

static __thread sigjmp_buf escape;
static void on_fault(int signal)
{
	siglongjmp(escape, signal);
}
static void touch(uintptr_t address, bool writes)
{
	static bool catches_faults;
	struct sigaction action = { .sa_handler = on_fault, .sa_flags = SA_NODEFER };

	if (!catches_faults)
		catches_faults = !sigaction(SIGSEGV, &action, NULL) && !sigaction(SIGBUS, &action, NULL);
	if ((result = -sigsetjmp(escape, 0)))
		return;
	if (writes)
		*(volatile uint64_t *)address = value;
	else
		value = *(volatile uint64_t *)address;
}

static void load(uintptr_t address)
{
	touch(address, false);
}

static void store(uintptr_t address, uint64_t stored)
{
	value = stored;
	touch(address, true);
}

static void through_pipe(uintptr_t address, bool writes)
{
	static int ends[2];
	uint64_t unread;

	if (!ends[0])
		SYS(pipe2, ends, O_NONBLOCK);
	if ((result = SYS(write, ends[1], writes ? (uintptr_t)&value : address, 8)) > 0 &&
	    (result = SYS(read, ends[0], writes ? address : (uintptr_t)&value, 8)) < 0)
		SYS(read, ends[0], &unread, 8);
}

static void through_gup(uintptr_t address, bool writes)
{
	struct iovec ours = { &value, 8 }, theirs = { (void *)address, 8 };

	result = checked((writes ? process_vm_writev : process_vm_readv)(getpid(), &ours, 1, &theirs, 1, 0));
}

static void through_proc_mem(uintptr_t address, bool writes)
{
	static int fd;

	fd = fd ?: open("/proc/self/mem", O_RDWR);
	result = checked(writes ? pwrite(fd, &value, 8, address) : pread(fd, &value, 8, address));
}

/* CONFIG_TEST_HMM: HMM_DMIRROR_READ */
static void through_device(uintptr_t address, bool writes)
{
	static uint64_t page[8192];
	uint64_t request[5] = { address, (uintptr_t)page, 1 };
	static int fd;

	fd = fd ?: open("/dev/hmm_dmirror0", O_RDWR);
	result = checked(ioctl(fd, _IOWR('H', writes, request), request));
	value = page[0];
}

static uint64_t pagemap_entry(uintptr_t address)
{
	int fd = open("/proc/self/pagemap", O_RDONLY);
	uint64_t entry = 0;

	SYS(pread64, fd, &entry, 8, address / getpagesize() * 8);
	close(fd);
	return entry;
}

/* 0x100 present, 0x80 swapped, 0x40 file, 4 uffd-wp, 2 exclusive, 1 soft-dirty */
static unsigned int page_state(uintptr_t address)
{
	return pagemap_entry(address) >> 55;
}

static uint64_t frame_flags(uintptr_t address)
{
	int fd = open("/proc/kpageflags", O_RDONLY);
	uint64_t flags = 0;

	SYS(pread64, fd, &flags, 8, (pagemap_entry(address) & ((1ul << 55) - 1)) * 8);
	close(fd);
	return flags;
}

/* PAGEMAP_SCAN */
static uint64_t scanned[256][3];
static long scanned_count;
static void scan(uint64_t start, uint64_t bytes, uint64_t flags, uint64_t step, uint64_t wanted, uint64_t returned)
{
	uint64_t request[12] = { sizeof(request), flags, 0, start + bytes, start, 0, 0, step, 0, wanted, 0, returned };
	int fd = open("/proc/self/pagemap", O_RDONLY);

	for (scanned_count = result = 0; result >= 0 && request[4] < start + bytes; scanned_count += result) {
		request[2] = request[4];
		request[5] = (uintptr_t)scanned[scanned_count];
		request[6] = 256 - scanned_count;
		result = checked(ioctl(fd, _IOWR('f', 16, request), request));
	}
	close(fd);
}

static bool found(uint64_t address)
{
	for (long i = 0; i < scanned_count; i++)
		if (scanned[i][0] <= address && address < scanned[i][1])
			return true;
	return false;
}

/* 2 written, 4 file, 8 present, 0x10 swapped, 0x20 zero page, 0x40 huge, 0x80 soft-dirty */
static uint64_t categories(uint64_t address)
{
	scan(address, UNIT, 0, 0, 0, 0xff);
	return scanned_count > 0 ? scanned[0][2] : 0;
}

static int policy_at(uintptr_t address)
{
	int policy = -1;

	SYS(get_mempolicy, &policy, 0, 0, address, 2 /* MPOL_F_ADDR */);
	return policy;
}

static long free_blocks(const char *path)
{
	struct statfs status;

	return statfs(path, &status) ? -1 : (long)status.f_bfree;
}

static bool is_resident(uintptr_t address)
{
	unsigned char resident = 0;

	mincore((void *)address, getpagesize(), &resident);
	return resident & 1;
}

/* From the start of the VMA's part to the end of the file */
static char *smaps_of(uintptr_t address)
{
	for (char *line = text_of("/proc/self/smaps"), *end; *line; line = strchr(line, '\n') + 1)
		if (strtoul(line, &end, 16) <= address && *end == '-' && address < strtoul(end + 1, NULL, 16))
			return line;
	return "";
}

static long smaps_kb(uintptr_t address, const char *names)
{
	char *text = smaps_of(address), label[32], *field;
	long sum = 0;

	for (const char *end; (end = strchr(names, ':')); names = end + 1) {
		snprintf(label, sizeof(label), "\n%.*s:", (int)(end - names), names);
		sum += (field = strstr(text, label)) ? atol(field + strlen(label)) : 0;
	}
	return sum;
}

static bool has_vm_flag(uintptr_t address, const char *flag)
{
	char *flags = strstr(smaps_of(address), "VmFlags:");

	return flags && strstr(strsep(&flags, "\n"), flag);
}

/* CONFIG_FAILSLAB and CONFIG_FAIL_PAGE_ALLOC */
static void fail_allocation(int nth)
{
	char text[16];

	SYS(pwrite64, FAIL_NTH_FD, text, sprintf(text, "%d", nth), 0);
}

static _Noreturn void starve(uintptr_t address, long pages)
{
	/* The first pass only faults this code in. */
	for (int pass = 0; pass < 2; pass++) {
		put("/proc/self/make-it-fail", pass ? "1" : "0");
		for (uintptr_t page = pass ? address : 0, left = pages; left--; page += UNIT) {
			SYS(rt_sigprocmask, SIG_UNBLOCK, page, 0, 8);
			SYS(rt_sigpending, page, 8);
			SYS(madvise, page, UNIT, 23 /* MADV_POPULATE_WRITE */);
			SYS(mlock, page, UNIT);
		}
	}
	for (;;)
		SYS(exit_group, 0);
}

static void limit_address_space(rlim_t bytes)
{
	setrlimit(RLIMIT_AS, &(struct rlimit){ bytes, RLIM_INFINITY });
}

static void open_holder(void)
{
	int ends[2];

	SYS(pipe2, ends, O_NONBLOCK);
	dup2(ends[0], HOLDER_OUT_FD);
	dup2(ends[1], HOLDER_IN_FD);
	close(ends[0]);
	close(ends[1]);
}

/* CONFIG_HWPOISON_INJECT */
static void poison(uintptr_t address)
{
	char frame[32];

	sprintf(frame, "%lu", pagemap_entry(address) & ((1ul << 55) - 1));
	put("/sys/kernel/debug/hwpoison/corrupt-pfn", frame);
}

static void split(uintptr_t start, uintptr_t end)
{
	char request[80];

	sprintf(request, "%d,%#lx,%#lx", getpid(), start, end);
	put("/sys/kernel/debug/split_huge_pages", request);
}

static void scan_for_merges(void)
{
	put("/sys/kernel/mm/ksm/sleep_millisecs", "1");
	put("/sys/kernel/mm/ksm/run", "1");
	usleep(100 * 1000);
	put("/sys/kernel/mm/ksm/run", "0");
}

static void attach_loop_device(void)
{
	struct loop_config config = { open("/dev/ram0", O_RDWR), .info.lo_flags = LO_FLAGS_DIRECT_IO };

	ioctl(open("/dev/loop0", O_RDWR), LOOP_CONFIGURE, &config);
	close(config.fd);
}

static void run_on_cpu(int cpu)
{
	cpu_set_t set;

	CPU_ZERO(&set);
	CPU_SET(cpu, &set);
	sched_setaffinity(0, sizeof(set), &set);
}

/* For the NUMA scanner */
static void spin(void)
{
	for (clock_t end = clock() + CLOCKS_PER_SEC / 50; clock() < end;)
		;
}

/* Serves each fault as the kernel would have, and counts the other messages. */
static _Atomic int event_count;
static _Atomic bool handler_stops;
static pthread_t handler;
static void *handle(void *zeros)
{
	struct uffd_msg message;

	while (!handler_stops) {
		if (poll(&(struct pollfd){ .fd = UFFD_FD, .events = POLLIN }, 1, 10) <= 0 ||
		    read(UFFD_FD, &message, sizeof(message)) <= 0)
			continue;
		uint64_t flags = message.arg.pagefault.flags, start = message.arg.pagefault.address & -UNIT;
		uint64_t range[4] = { start, UNIT }, copy[5] = { start, (uintptr_t)zeros, UNIT };

		event_count += message.event != UFFD_EVENT_PAGEFAULT;
		if (message.event == UFFD_EVENT_FORK)
			close(message.arg.fork.ufd);
		if (message.event == UFFD_EVENT_PAGEFAULT &&
		    (flags & UFFD_PAGEFAULT_FLAG_WP ? ioctl(UFFD_FD, UFFDIO_WRITEPROTECT, range) :
		     flags & UFFD_PAGEFAULT_FLAG_MINOR ? ioctl(UFFD_FD, UFFDIO_CONTINUE, range) :
							 ioctl(UFFD_FD, UFFDIO_COPY, copy)))
			ioctl(UFFD_FD, UFFDIO_WAKE, range);
	}
	return NULL;
}
static void start_handler(void)
{
	handler_stops = false;
	pthread_create(&handler, NULL, handle, mmap(NULL, UNIT, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
}

static void stop_handler(void)
{
	handler_stops = true;
	pthread_join(handler, NULL);
}

static int events(void)
{
	usleep(100 * 1000);
	return event_count;
}

/* A child waits until it is released. One may be held while another comes and goes. */
static struct { pid_t pid; int release; } children[2];
static bool kills_child;
static void fork_waiting(void (*child)(void), int is_held)
{
	int ends[2];

	SYS(pipe2, ends, 0);
	if (!(children[is_held].pid = result = checked(fork()))) {
		for (int fd = UFFD_FD; fd <= PIN_FD; fd++)
			close(fd);
		close(ends[1]);
		if (read(ends[0], ends, 1) == 1)
			child();
		_exit(0);
	}
	close(ends[0]);
	children[is_held].release = ends[1];
	usleep(2000);
}

static void kill_child_soon(void)
{
	kills_child = true;
}

static void release_child(int is_held)
{
	int status = 0;

	SYS(write, children[is_held].release, "", 1);
	close(children[is_held].release);
	if (kills_child && !usleep(50 * 1000))
		kill(children[is_held].pid, SIGKILL);
	waitpid(children[is_held].pid, &status, 0);
	if (status && !kills_child)
		_exit(1);
	kills_child = false;
}

static void fork_briefly(void)
{
	pid_t child = SYS(clone, CLONE_FILES | SIGCHLD);

	if (!child)
		_exit(0);
	waitpid(child, NULL, 0);
}

static void background(void);
static void *repeat_background(void *unused)
{
	for (;;)
		background();
	return unused;
}
static void start_background(void)
{
	pthread_create(&(pthread_t){ 0 }, NULL, repeat_background, NULL);
}

/* Each racer has a word in each page. It must find what it wrote, unless the page was wiped. */
static _Atomic unsigned long wipes, frees; /* odd during a wipe, and during MADV_FREE */
static _Atomic bool ignores_signals;
static uintptr_t raced_start, raced_pages;
static void *race(void *nth)
{
	uint64_t written[64] = { 0 }, wipes_then[64] = { 0 }, frees_then[64] = { 0 };

	for (uint64_t count = 1;; count++) {
		long page = rand() % raced_pages;
		uintptr_t word = raced_start + page * UNIT + 8 * (1 + (long)nth), frees_before;

		load(word);
		bug_if(result && !ignores_signals);
		if (!value && (frees != frees_then[page] || frees % 2))
			written[page] = 0;
		bug_if(!result && value != written[page] && wipes == wipes_then[page] && wipes % 2 == 0);
		wipes_then[page] = wipes;
		written[page] = result ? 0 : value;
		frees_before = frees;
		store(word, count);
		frees_then[page] = result ? frees_then[page] : frees_before;
		written[page] = result ? written[page] : count;
		wipes_then[page] -= !!result;
	}
	return NULL;
}
static void start_racers(long count, uintptr_t start, long pages)
{
	raced_start = start;
	raced_pages = pages;
	while (count--)
		pthread_create(&(pthread_t){ 0 }, NULL, race, (void *)count);
}

/* In a process of its own. 1 if the bug has shown. */
static int attempt(void (*steps)(void))
{
	pid_t child = fork();
	int status;

	if (!child) {
		setpgid(0, 0);
		steps();
		_exit(0);
	}
	for (int waits = 0; !waitpid(child, &status, WNOHANG); waits++) {
		if (waits == 10 * 1000) {
			kill(-child, SIGKILL);
			put("/sys/kernel/debug/failslab/probability", "0");
			put("/sys/kernel/debug/fail_page_alloc/probability", "0");
			bug_if("a call does not return");
		}
		usleep(1000);
	}
	return !!status;
}

static int repeat_for_a_minute(void (*steps)(void))
{
	for (time_t end = time(NULL) + 60; time(NULL) < end;)
		if (attempt(steps))
			return 1;
	return 0;
}

static int attempt_and_count(void (*steps)(void), long (*count)(void))
{
	long counts[2];

	/* The first attempt also warms up whatever else moves the count. */
	for (int i = 0; i < 2; i++) {
		attempt(steps);
		sleep(1);
		put("/proc/sys/vm/stat_refresh", "1");
		counts[i] = count();
	}
	bug_if(counts[0] != counts[1]);
	return 0;
}
