/* The few kinds of instruction that counting must tell apart, on each architecture. */
#include <string.h>
#include "costs.h"

enum instruction (*decode)(const uint8_t *bytes, size_t size);
int line_shift;

static enum instruction decode_x86(const uint8_t *bytes, size_t size)
{
	if (size == 2 && bytes[0] == 0xf3 && bytes[1] == 0x90) /* pause */
		return SPIN_HINT;
	/* Past the prefixes for segments and sizes, and REX */
	for (; size > 1 && ((*bytes & 0xfc) == 0x64 || (*bytes & 0xf0) == 0x40); size--)
		bytes++;
	return size && (*bytes == 0xf0 || (*bytes & 0xfe) == 0x86) ? ATOMIC : ORDINARY; /* lock, xchg */
}

static uint32_t word_of(const uint8_t *bytes)
{
	return bytes[0] | bytes[1] << 8 | bytes[2] << 16 | (uint32_t)bytes[3] << 24;
}

static enum instruction decode_arm64(const uint8_t *bytes, size_t size)
{
	uint32_t word = size == 4 ? word_of(bytes) : 0;

	if (word == 0xd503203f || word == 0xd503205f) /* yield, wfe */
		return SPIN_HINT;
	if ((word & 0x3fc00000) == 0x08000000 || /* store exclusive */
	    (word & 0x3fa00000) == 0x08a00000 || /* compare and swap */
	    (word & 0x3f200c00) == 0x38200000)	 /* ldadd, swp and their like */
		return ATOMIC;
	return ORDINARY;
}

static enum instruction decode_ppc64le(const uint8_t *bytes, size_t size)
{
	uint32_t word = size == 4 ? word_of(bytes) : 0, opcodes = word & 0xfc0007ff;

	if (word == 0x7c210b78) /* or 1,1,1: low priority */
		return SPIN_HINT;
	return opcodes == 0x7c00012d || opcodes == 0x7c0001ad ? ATOMIC : ORDINARY; /* stwcx., stdcx. */
}

bool choose_decoder(const char *target)
{
	bool is_ppc = !strcmp(target, "ppc64");

	line_shift = is_ppc ? 7 : 6;
	decode = is_ppc			    ? decode_ppc64le :
		 !strcmp(target, "x86_64")  ? decode_x86 :
		 !strcmp(target, "aarch64") ? decode_arm64 :
					      NULL;
	return decode;
}
