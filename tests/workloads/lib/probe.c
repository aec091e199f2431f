/* Accesses that are allowed to raise a signal. Any other access still kills. */
#include <setjmp.h>
#include "workload.h"

static __thread sigjmp_buf escape;
static __thread const char *volatile probing;

static void on_fault(int signal, siginfo_t *info, void *context)
{
	(void)context;
	if (!probing)
		fail("unexpected %s at %p", signal_name(signal), info->si_addr);
	probing = NULL;
	siglongjmp(escape, signal);
}

__attribute__((constructor)) static void catch_faults(void)
{
	/* With SA_NODEFER no mask needs restoring, which saves a system call a probe. */
	struct sigaction action = { .sa_sigaction = on_fault, .sa_flags = SA_SIGINFO | SA_NODEFER };

	sigaction(SIGSEGV, &action, NULL);
	sigaction(SIGBUS, &action, NULL);
}

static int probe(char *address, uint64_t *value, bool write)
{
	switch (sigsetjmp(escape, 0)) {
	case SIGSEGV:
		return SIGSEGV;
	case SIGBUS:
		return SIGBUS;
	}
	probing = address;
	if (write)
		word_at(address) = *value;
	else
		*value = word_at(address);
	probing = NULL;
	return 0;
}

int try_read(const char *address, uint64_t *value)
{
	return probe((char *)address, value, false);
}

int try_write(char *address, uint64_t value)
{
	return probe(address, &value, true);
}

const char *signal_name(int signal)
{
	return signal == SIGSEGV ? "SIGSEGV" : signal == SIGBUS ? "SIGBUS" :
	       signal ? strsignal(signal) : "no signal";
}
