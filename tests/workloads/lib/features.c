/* What this kernel should have. The host says so, from its config, architecture and version. */
#include <sys/utsname.h>
#include "workload.h"

bool is_at_least(int major, int minor)
{
	static int its_major, its_minor;
	struct utsname system;

	if (!its_major && !uname(&system))
		sscanf(system.release, "%d.%d", &its_major, &its_minor);
	return its_major > major || (its_major == major && its_minor >= minor);
}

bool is_expected(const char *feature)
{
	const char *all = getenv(FEATURES_VARIABLE), *found = all;
	size_t length = strlen(feature);

	for (; found && (found = strstr(found, feature)); found++)
		if ((found == all || found[-1] == ' ') && (!found[length] || found[length] == ' '))
			return true;
	return false;
}

void lacks(const char *feature, const char *what)
{
	if (is_expected(feature))
		fail(LOST_FEATURE, what);
	skip(ABSENT_FEATURE, what);
}
