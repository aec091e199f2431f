/* Small files in /proc and /sys. No malloc(): it would cause faults of its own. */
#include <fcntl.h>
#include "workload.h"

bool read_text(const char *path, char *text, size_t size)
{
	int fd = open(path, O_RDONLY | O_CLOEXEC);
	size_t length = 0;
	ssize_t got;

	if (fd < 0)
		return false;
	while ((got = read(fd, text + length, size - 1 - length)) > 0)
		length += got;
	close(fd);
	while (length && text[length - 1] == '\n')
		length--;
	text[length] = '\0';
	return got == 0;
}

bool write_text(const char *path, const char *text)
{
	int fd = open(path, O_WRONLY | O_CLOEXEC), error;
	bool written;

	if (fd < 0)
		return false;
	written = write(fd, text, strlen(text)) == (ssize_t)strlen(text);
	error = errno;
	close(fd);
	errno = error;
	return written;
}

/* As read_text(), but of "always [madvise] never" only the choice in force. */
bool read_setting(const char *path, char *text, size_t size)
{
	char *choice;

	if (!read_text(path, text, size))
		return false;
	choice = strchr(text, '[');
	if (choice++) {
		choice[strcspn(choice, "]")] = '\0';
		memmove(text, choice, strlen(choice) + 1);
	}
	return true;
}

long read_number(const char *path)
{
	char text[32];

	check(read_text(path, text, sizeof(text)), "cannot read %s: %s", path, strerror(errno));
	return atol(text);
}

/* The number in a line "name 123" or "name: 123 kB" */
long find_field(const char *text, const char *name)
{
	size_t length = strlen(name);

	for (const char *at = text; (at = strstr(at, name)); at += length)
		if ((at == text || at[-1] == '\n' || at[-1] == ' ') &&
		    (at[length] == ':' || at[length] == ' '))
			return strtol(at + length + 1, NULL, 10);
	return -1;
}

long read_field(const char *path, const char *name)
{
	char text[16384];

	return read_text(path, text, sizeof(text)) ? find_field(text, name) : -1;
}
