/*
 * With --trace, a trial prints each thing that it does as a line of C. The host puts
 * these together with src/faultfarm/hunt/helpers.c to make a standalone reproducer.
 */
#include <stdarg.h>
#include "operations.h"

#define MAX_BACKGROUND_LINES 24

bool is_tracing;
_Thread_local const char *traced_function = "prepare";
_Thread_local bool is_in_helper;

void trace_line(const char *format, ...)
{
	static _Thread_local int background_lines;
	bool is_background = !strcmp(traced_function, "background");
	char line[768];
	va_list arguments;
	int length, left;

	if (is_in_helper || (is_background && background_lines++ >= MAX_BACKGROUND_LINES))
		return;
	length = sprintf(line, "TRACE: %s ", traced_function);
	va_start(arguments, format);
	length += vsnprintf(line + length, sizeof(line) - length - 1, format, arguments);
	va_end(arguments);
	length = MIN(length, (int)sizeof(line) - 2);
	line[length++] = '\n';
	left = is_background ? 0 : pause_failures();
	must(write(TRACE_FD, line, length));
	/* The next call may crash the kernel, and the runner must have passed this line on by then. */
	if (!has(BACKGROUND))
		usleep(2000);
	resume_failures(left);
}

struct name {
	unsigned long value;
	const char *text;
};
#define NAME(constant) { constant, #constant }
#define NAMES(...) ((const struct name[]){ __VA_ARGS__, { 0 } })

static const struct name *const advice = NAMES(
	NAME(MADV_NORMAL), NAME(MADV_RANDOM), NAME(MADV_SEQUENTIAL), NAME(MADV_WILLNEED), NAME(MADV_DONTNEED),
	NAME(MADV_FREE), NAME(MADV_REMOVE), NAME(MADV_DONTFORK), NAME(MADV_DOFORK), NAME(MADV_MERGEABLE),
	NAME(MADV_UNMERGEABLE), NAME(MADV_HUGEPAGE), NAME(MADV_NOHUGEPAGE), NAME(MADV_DONTDUMP),
	NAME(MADV_DODUMP), NAME(MADV_WIPEONFORK), NAME(MADV_KEEPONFORK), NAME(MADV_COLD), NAME(MADV_PAGEOUT),
	NAME(MADV_POPULATE_READ), NAME(MADV_POPULATE_WRITE), NAME(MADV_DONTNEED_LOCKED), NAME(MADV_COLLAPSE),
	NAME(MADV_SOFT_OFFLINE), NAME(MADV_GUARD_INSTALL), NAME(MADV_GUARD_REMOVE));
static const struct name *const requests = NAMES(
	NAME(UFFDIO_API), NAME(UFFDIO_REGISTER), NAME(UFFDIO_UNREGISTER), NAME(UFFDIO_COPY), NAME(UFFDIO_ZEROPAGE),
	NAME(UFFDIO_WRITEPROTECT), NAME(UFFDIO_CONTINUE), NAME(UFFDIO_POISON), NAME(UFFDIO_MOVE),
	NAME(PAGEMAP_SCAN), NAME(PIN_LONGTERM_TEST_START), NAME(PIN_LONGTERM_TEST_STOP),
	NAME(PIN_LONGTERM_TEST_READ));
static const struct name *const descriptors = NAMES(
	NAME(FILE_FD), NAME(UFFD_FD), NAME(PAGEMAP_FD), NAME(MEMORY_FD), NAME(HOLDER_IN_FD), NAME(HOLDER_OUT_FD),
	NAME(PIN_FD), NAME(DEVICE_FD), NAME(FAIL_NTH_FD));
static const struct name *const protections = NAMES(NAME(PROT_READ), NAME(PROT_WRITE));
static const struct name *const map_flags = NAMES(
	NAME(MAP_SHARED), NAME(MAP_PRIVATE), NAME(MAP_FIXED), NAME(MAP_ANONYMOUS), NAME(MAP_GROWSDOWN),
	NAME(MAP_NORESERVE), NAME(MAP_HUGETLB), NAME(MAP_POPULATE), NAME(MAP_FIXED_NOREPLACE));
static const struct name *const remap_flags = NAMES(NAME(MREMAP_MAYMOVE), NAME(MREMAP_FIXED),
						     NAME(MREMAP_DONTUNMAP));

static const char *name_in(const struct name *names, unsigned long value)
{
	while (names->text && names->value != value)
		names++;
	return names->text;
}

static char *put_number(char *end, long value)
{
	return end + sprintf(end, value < 4096 ? "%ld" : "%#lx", value);
}

static char *put_flags(char *end, const struct name *names, unsigned long value)
{
	const char *bar = "";

	for (; names->text; names++)
		if (value & names->value) {
			end += sprintf(end, "%s%s", bar, names->text);
			value &= ~names->value;
			bar = " | ";
		}
	return value || !*bar ? put_number(end + sprintf(end, "%s", bar), value) : end;
}

static char *put_words(char *end, const void *data, size_t bytes)
{
	uint64_t words[MAX_PAGES] = { 0 };
	size_t count = (bytes + 7) / 8, shown = count;

	memcpy(words, data, bytes);
	while (shown > 1 && !words[shown - 1])
		shown--;
	end += sprintf(end, "((uint64_t[%zu]){ ", count);
	for (size_t i = 0; i < shown; i++)
		end = put_number(end + sprintf(end, i ? ", " : ""), words[i]);
	return end + sprintf(end, " })");
}

/* A letter for each argument that is more than a number */
static const char *signature_of(const char *call)
{
	static const char *const signatures[][2] = {
		{ "madvise", "..a" },	    { "mmap", "..pmf." },   { "mprotect", "..p" },  { "mremap", "...r." },
		{ "ioctl", "fqs" },	    { "openat", ".t." },    { "swapon", "t." },	    { "swapoff", "t" },
		{ "pread64", "fo.." },	    { "pwrite64", "fw.." }, { "fallocate", "f" },   { "ftruncate", "f" },
		{ "fdatasync", "f" },	    { "fadvise64", "f" },   { "close", "f" },	    { "vmsplice", "fv" },
		{ "move_pages", "..lnn." }, { "mbind", "...k" },    { "memfd_create", "t" }, { "prlimit64", "..v" },
		{ "mincore", "..b" },	    { "mount", "ttt.t" },   { "lseek", "f.." },
	};

	for (size_t i = 0; i < ARRAY_SIZE(signatures); i++)
		if (!strcmp(call, signatures[i][0]))
			return signatures[i][1];
	return "";
}

static char *put_argument(char *end, char letter, const long arguments[6], int nth)
{
	long value = arguments[nth];
	const char *name;

	switch (value || letter == 'a' || letter == 'p' ? letter : '.') {
	case 'a': /* newer than some readers' headers */
	case 'q':
		name = name_in(letter == 'a' ? advice : requests, value);
		return end + sprintf(end, "%#lx /* %s */", value, name);
	case 'f':
		return (name = name_in(descriptors, value)) ? stpcpy(end, name) : put_number(end, value);
	case 'p':
		return put_flags(end, protections, value);
	case 'm':
		return put_flags(end, map_flags, value);
	case 'r':
		return put_flags(end, remap_flags, value);
	case 't':
		return end + sprintf(end, "\"%s\"", (char *)value);
	case 'o':
		return stpcpy(end, "&value");
	case 'b':
		return put_number(end, (long)BUFFER);
	case 's':
		return put_words(end, (void *)value, _IOC_SIZE(arguments[1]));
	case 'w':
	case 'v':
	case 'k':
		return put_words(end, (void *)value, letter == 'w' ? 8 : letter == 'v' ? 16 : arguments[4] / 8);
	case 'l':
	case 'n':
		return put_words(end, (void *)value, arguments[1] * (letter == 'l' ? sizeof(long) : sizeof(int)));
	default:
		return put_number(end, value);
	}
}

void trace_call(const char *name, const long arguments[6])
{
	const char *signature = signature_of(name);
	char text[2048], *end = text;
	int count = 6;

	while (count > MAX(1, (int)strlen(signature)) && !arguments[count - 1])
		count--;
	for (int i = 0; i < count; i++)
		end = put_argument(stpcpy(end, ", "), *signature ? *signature++ : '.', arguments, i);
	trace_line("result = SYS(%s%s);", name, text);
}

const char *fd_name(int fd)
{
	return name_in(descriptors, fd);
}
