/* no-admin COMMAND...: runs it without CAP_SYS_ADMIN, so that it cannot poison memory or take it offline. */
#include <linux/capability.h>
#include <sys/prctl.h>
#include "workload.h"

int main(int argc, char **argv)
{
	check(argc > 1, "usage: no-admin COMMAND...");
	/* A kernel without CONFIG_MULTIUSER has no capabilities to drop. */
	check(!prctl(PR_CAPBSET_DROP, CAP_SYS_ADMIN) || errno == EINVAL, "cannot drop CAP_SYS_ADMIN: %s",
	      strerror(errno));
	execvp(argv[1], argv + 1);
	fail("cannot execute %s: %s", argv[1], strerror(errno));
}
