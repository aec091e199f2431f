/* How operations call the kernel. */
#include <stdarg.h>
#include "operations.h"

long make_call(long number, const char *name, const long arguments[6])
{
	const long *a = arguments;
	long result;

	if (is_tracing)
		trace_call(name, arguments);
	result = syscall(number, a[0], a[1], a[2], a[3], a[4], a[5]);
	return result == -1 ? -errno : result;
}

long required(long result, const char *name)
{
	/* After a memory error any call may fail part of the way, and the model cannot say where. */
	if (region.is_damaged && (result == -EIO || result == -EHWPOISON || result == -EFAULT))
		_exit(0);
	witness(result < 0, "result == %ld", result);
	check(result >= 0, "%s failed: %s", name, strerror(-result));
	return result;
}

bool offer_text(const char *path, const char *text)
{
	trace("put(\"%s\", \"%s\");", path, text);
	return write_text(path, text);
}

void put_text(const char *path, const char *format, ...)
{
	char text[128];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(text, sizeof(text), format, arguments);
	va_end(arguments);
	check(offer_text(path, text), "cannot write %s to %s: %s", text, path, strerror(errno));
}

void store(char *address, uint64_t value)
{
	trace("store(%p, %#lx);", address, value);
	word_at(address) = value;
}

/* These two return minus the signal. */
long try_store(char *address, uint64_t value)
{
	trace("store(%p, %#lx);", address, value);
	return -try_write(address, value);
}

long try_load(char *address, uint64_t *value)
{
	trace("load(%p);", address);
	return -try_read(address, value);
}

void keep_as(int fd, long opened)
{
	trace("keep_as(%s);", fd_name(fd));
	must(dup2(opened, fd));
	close(opened);
}

void open_as(int fd, const char *path, int flags)
{
	keep_as(fd, required(PLAIN(openat, AT_FDCWD, path, flags), path));
}

void open_pipe(int in, int out)
{
	int ends[2];

	must(pipe2(ends, O_NONBLOCK));
	must(dup2(ends[0], out));
	must(dup2(ends[1], in));
	close(ends[0]);
	close(ends[1]);
}
