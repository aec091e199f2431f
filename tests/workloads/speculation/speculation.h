/* Speculative page faults: that each kind is taken, and that each race is survived. */
#ifndef SPECULATION_H
#define SPECULATION_H

#include "workload.h"

#define MAX_PAGES 64

/* What became of the faulting thread's access to one page */
enum phase { BEFORE, DURING, AFTER }; /* the change */
struct access {
	enum phase began, ended;
	bool wrote;
	int signal;
};

/*
 * In each round one thread faults its way through `area`, while the other
 * makes one change to it. Then both stop, and the result is verified.
 */
struct duel {
	const char *name;
	void (*change)(void);
	void (*verify)(void);
	void (*prepare)(void); /* after the area has been mapped anew */
	enum { ANY_ACCESS, ONLY_READS, READS_THEN_WRITES } accesses;
	int signal;	   /* that accesses may raise once the change has begun */
	const char *abort; /* the counter that shows the race, if not a recheck's */
};

/* duel.c */
extern char *area; /* starts a PUD; its table's last page is the anchor, and keeps it alive */
extern long pages, reached;
extern struct access *accesses;
#define ACCESSES_BYTES (MAX_PAGES * sizeof(struct access))
#define page_at(start, page) ((start) + (page) * page_size)
#define PUD_BYTES (1ul << 30)
char *map_at(char *start, size_t bytes, int protection, int flags, int fd);
uint64_t stamp(long page);
void fight(const struct duel *duel, double seconds);

/* changes.c; ends with an empty entry */
extern const struct duel duels[];

/* kinds.c */
void check_kind(const char *name);

/* oom.c */
void run_out_of_memory(void);

#endif
