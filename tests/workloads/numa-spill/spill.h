#ifndef SPILL_H
#define SPILL_H

#include "workload.h"

/* costs.c */
void count_hint_faults(long threads, long pages_each, bool writing);

#endif
