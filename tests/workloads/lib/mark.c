/* Tell an emulator's plugin that a case or a trial begins, by running an instruction at an agreed address. */
#include "workload.h"

#define CASE_MARK ((void *)0x7a170000) /* as in native/plugin.c */

#if defined(__x86_64__)
#define RETURN_INSTRUCTION 0xc3
#elif defined(__aarch64__)
#define RETURN_INSTRUCTION 0xd65f03c0
#elif defined(__powerpc64__) && _CALL_ELF == 2
#define RETURN_INSTRUCTION 0x4e800020
#else
#define RETURN_INSTRUCTION 0 /* coverage is then not known for each case */
#endif

static void (*mark)(void);

void open_mark(void)
{
	uint32_t *code = mmap(CASE_MARK, page_size, PROT_RW | PROT_EXEC,
			      MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	if (code != CASE_MARK || !RETURN_INSTRUCTION)
		return;
	*code = RETURN_INSTRUCTION;
	__builtin___clear_cache((char *)code, (char *)(code + 1));
	madvise(code, page_size, MADV_DONTFORK);
	mark = (void (*)(void))code;
}

void mark_part(void)
{
	if (mark)
		mark();
}
