/*
 * A model-based tester. It applies random operations to one region of memory,
 * keeps a shadow of what each page must look like, and checks the kernel
 * against it: alone, and then with threads faulting on the same pages.
 */
#ifndef MODEL_H
#define MODEL_H

#include "workload.h"

#define MAX_STEPS 64
#define HOT_PAGES 24 /* where racers and most operations go */

/* What the kernel promises is often less than what it does. */
enum certainty { NO, YES, MAYBE };

/* What a kind of memory is, or what a trial is like */
enum trait {
	PRIVATE = 1 << 0,
	SHARED = 1 << 1,
	ANONYMOUS = 1 << 2, /* private, with no file behind it */
	SHMEM = 1 << 3,
	DISK = 1 << 4,
	HUGETLB = 1 << 5,
	THP = 1 << 6,
	MTHP = 1 << 7,
	STACK = 1 << 8,
	FULL_POOL = 1 << 9, /* not one hugetlb page to spare */
	RACING = 1 << 10,
	RACING_COPIES = 1 << 11, /* racers copy a file's pages when they please */
	HAS_NODES = 1 << 12,
	HAS_SOFT_DIRTY = 1 << 13,
	HAS_UFFD_WP = 1 << 14,
	HAS_WP_MARKERS = 1 << 15, /* uffd-wp sticks to pages that are not mapped */
	HAS_COLLAPSE = 1 << 16,
	RESTORES_RESERVATIONS = 1 << 17,
};
#define has(wanted) (region.traits & (wanted))

/* What a page's VMA is like. An operation stops short of pages that it does not suit. */
enum page_flag {
	UNMAPPED = 1 << 0,
	UNREADABLE = 1 << 1,
	UNWRITABLE = 1 << 2,
	LOCKED = 1 << 3,
	DONT_FORK = 1 << 4,
	WIPE_ON_FORK = 1 << 5,
	REGISTERED = 1 << 6,
	UNREGISTERED = 1 << 7,
	GROWS = 1 << 8, /* a stack's lower half, which comes and goes */
	MOVING = 1 << 9,
};
#define GAPS (UNMAPPED | GROWS)

struct page {
	unsigned int flags;
	bool has_copy; /* of its own, holding value; otherwise the backing shows */
	bool is_lazy;  /* MADV_FREE: it may turn to zero */
	uint64_t value;
	enum certainty present, soft_dirty, write_protected;
	int node, bound_node; /* -1 for unknown, and for none */

	/* For the racers: see racers.c */
	atomic_ulong access, wipes;
};

/* What lies behind a page. A forked child shares this. */
struct backing {
	uint64_t value;
	bool allocated; /* hugetlb only */
	enum certainty reserved;
};

extern struct region {
	unsigned int traits;
	char *_Atomic base;
	char *places[4]; /* where mremap can take it, each differently aligned */
	char *attic;	 /* room for pages that leave it */
	char *spare_page;
	size_t unit;	 /* the size of its pages */
	long count, first_hot;
	int fd, uffd;
	struct page *pages;
	struct backing *backing;
	struct huge_pool pool; /* before it was mapped */
	bool is_child;
	pid_t held_child;
	uint64_t next_value;
} region;

#define address_of(page) (region.base + (page) * region.unit)

struct range {
	long first, count;
};
#define WHOLE_REGION ((struct range){ 0, region.count })
#define bytes_of(range) ((range).count * region.unit)
#define for_each_page(i, range) for (long i = (range).first; i < (range).first + (range).count; i++)

struct operation {
	const char *name;
	void (*apply)(struct range range, int choice);
	const char *choices[5]; /* ends with NULL */
	unsigned int needs;	/* all of these traits */
	unsigned int never;	/* none of these traits */
	unsigned int avoids;	/* page flags */
	bool takes_no_range;
	int weight;
};

/* Each table ends with an empty entry. */
extern const struct operation access_operations[], vma_operations[], page_operations[],
	tracking_operations[], fork_operations[];

struct sequence {
	struct step {
		const struct operation *operation;
		struct range range;
		int choice;
	} steps[MAX_STEPS];
	int length;
};

/* region.c */
void choose_region(const char *kind, bool racing);
void reserve_region(void);
void map_region(void);
void map_range(struct range range);
void advise(struct range range, int advice);

/* features.c */
unsigned int kernel_traits(unsigned int traits);
int open_uffd(unsigned int *traits);

/* shadow.c: what becomes of the model */
uint64_t expected_value(long page);
void set_flags(struct range range, unsigned int set, unsigned int clear);
void note_fault(long page);
void note_write(long page, uint64_t value);
void note_zap(long page);
void doubt_presence(struct range range);
void note_split(void);
void doubt_clean(void);
void note_copies(void);

/* access.c */
enum route { BY_CPU, BY_SYSCALL, BY_GUP };
void judge_value(long page, const char *which, uint64_t value);
void read_page(long page, enum route route);
void write_page(long page, enum route route);
void read_everything(void);

/* audit.c */
void audit_pages(void);
void audit_rss(void);
void audit_pool(void);

/* fork.c, tracking.c */
void reap_child(void);
void unregister_everything(void);

/* racers.c */
struct race_totals {
	atomic_long steps, faults, overlaps;
};
extern struct race_totals *totals;
extern atomic_ulong step_clock; /* odd while an operation is under way */
void start_racers(uint64_t seed);
void release_racers(void);
void stop_racers(void);
void begin_access_change(struct range range);
void end_access_change(struct range range);
void begin_wipe(struct range range);
void end_wipe(struct range range);

/* sequence.c */
void generate(struct sequence *sequence, uint64_t seed);
const char *describe(const struct sequence *sequence);
void parse(struct sequence *sequence, const char *text);

/* trial.c: NULL, or what went wrong */
const char *run_trial(const struct sequence *sequence, uint64_t seed, double seconds);

/* shrink.c */
const char *shrink(struct sequence *sequence, const char *failure, uint64_t seed, double seconds);

#endif
