#include "mm.h"

/* The fake QEMU looks for this in the image. */
const char behaviour[] = "behaviour=" BEHAVIOUR;

int handle_mm_fault(void)
{
	return 0;
}
