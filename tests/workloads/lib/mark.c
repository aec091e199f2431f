/* Signal to an emulator's plugin, by running an instruction at an agreed address. */
#include "workload.h"

/* As in native/qemu.h */
#define FIRST_MARK ((void *)0x7a170000)
#define MARK_SPACING 16

#if defined(__x86_64__)
#define RETURN_INSTRUCTION 0xc3
#elif defined(__aarch64__)
#define RETURN_INSTRUCTION 0xd65f03c0
#elif defined(__powerpc64__) && _CALL_ELF == 2
#define RETURN_INSTRUCTION 0x4e800020
#else
#define RETURN_INSTRUCTION 0 /* coverage is then not known for each case */
#endif

static char *marks;

void open_mark(void)
{
	char *code = mmap(FIRST_MARK, page_size, PROT_RW | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS,
			  -1, 0);

	if (code != FIRST_MARK || !RETURN_INSTRUCTION)
		return;
	for (int mark = 0; mark < MARKS; mark++)
		*(uint32_t *)(code + mark * MARK_SPACING) = RETURN_INSTRUCTION;
	__builtin___clear_cache(code, code + MARKS * MARK_SPACING);
	madvise(code, page_size, MADV_DONTFORK);
	marks = code;
}

void send_mark(enum mark mark)
{
	if (marks)
		((void (*)(void))(marks + mark * MARK_SPACING))();
}

void mark_part(void)
{
	send_mark(CASE_MARK);
}
