/* The console does not show how grave a message is, so the grave ones are repeated as records. */
#include <fcntl.h>
#include <syslog.h>
#include "runner.h"

#define MAX_ERRORS 200

static int kmsg = -1;

void open_kernel_errors(void)
{
	kmsg = open("/dev/kmsg", O_RDONLY | O_NONBLOCK | O_CLOEXEC);
}

static bool is_expected_error(const struct test_case *test, const char *text)
{
	for (int i = 0; test && i < test->expected_errors.count; i++)
		if (strstr(text, test->expected_errors.items[i]))
			return true;
	return false;
}

/* An entry is "PRIORITY,...;TEXT\n", and its text is escaped as a record's is. */
void record_kernel_errors(const struct test_case *test)
{
	static char entry[8192];
	static int count;
	ssize_t length;
	char *text;

	while (count < MAX_ERRORS) {
		length = read(kmsg, entry, sizeof(entry) - 1);
		if (length < 0 && errno == EPIPE) /* the log has wrapped */
			continue;
		if (length <= 0)
			return;
		entry[length] = '\0';
		/* What user space writes there has a facility, and so a larger number. */
		if (atoi(entry) <= LOG_ERR && (text = strchr(entry, ';')) && !is_expected_error(test, text)) {
			record("kernel %.*s", (int)MIN(strcspn(text + 1, "\n"), RECORD_TEXT), text + 1);
			count++;
		}
	}
}
