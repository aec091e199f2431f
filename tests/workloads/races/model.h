/*
 * A model-based tester. It applies operations to one region of memory, keeps a
 * shadow of what each page must look like, and checks the kernel against it:
 * alone, beside a background thread, and with threads faulting on the same pages.
 *
 * This file has the model. operations.h has what changes it, and trial.h the search.
 */
#ifndef MODEL_H
#define MODEL_H

#include "uapi.h"
#include "workload.h"

#define MAX_PAGES 34 /* that the model tracks */
#define MAX_HOT 24   /* where racers and most operations go */
#define MAX_BUFFERED 4 /* small pages in one pin or one fill */
#define MAX_RACERS 8 /* more would only wait for each other's page-table locks */

/* MAYBE is for what the kernel is free to choose. The next audit then learns what it chose. */
enum certainty { NO, YES, MAYBE };

/* What a kind of memory is, what a trial is like, and what the kernel can do */
enum trait {
	PRIVATE = 1ull << 0,
	SHARED = 1ull << 1,
	ANONYMOUS = 1ull << 2, /* private small or transparent pages, with no file behind them */
	HAS_FILE = 1ull << 3,
	SHMEM = 1ull << 4,
	DISK = 1ull << 5,
	HUGETLB = 1ull << 6,
	THP = 1ull << 7,
	MTHP = 1ull << 8,
	STACK = 1ull << 9,
	DROPPABLE = 1ull << 10,
	SPARSE = 1ull << 11,	/* two PUDs long, and nearly empty */
	FULL_POOL = 1ull << 12, /* not one hugetlb page to spare */
	SURPLUS = 1ull << 13,	/* most hugetlb pages are allocated when they are needed */
	MOUNTED = 1ull << 14,	/* the file is in a file system that counts its pages */

	RACERS = 1ull << 16,
	BACKGROUND = 1ull << 17,    /* a second thread may reclaim, migrate and so on */
	UNSEEN_COPIES = 1ull << 18, /* other threads copy a file's pages when they please */
	POISONING = 1ull << 19,

	HAS_NODES = 1ull << 24,
	HAS_SOFT_DIRTY = 1ull << 25,
	HAS_UFFD = 1ull << 26,
	HAS_UFFD_WP = 1ull << 27,
	HAS_WP_MARKERS = 1ull << 28, /* uffd-wp sticks to pages that are not mapped */
	HAS_WP_ASYNC = 1ull << 29,
	HAS_UFFD_MINOR = 1ull << 30,
	HAS_UFFD_MOVE = 1ull << 31,
	HAS_UFFD_POISON = 1ull << 32,
	HAS_COLLAPSE = 1ull << 33,
	HAS_SCAN = 1ull << 34,
	HAS_KSM = 1ull << 35,
	HAS_PINS = 1ull << 36,
	HAS_DEVICE = 1ull << 37,
	HAS_SEAL = 1ull << 38,
	HAS_GUARDS = 1ull << 39,
	HAS_CGROUP = 1ull << 40,
	HAS_INJECTION = 1ull << 41,
	HAS_ZSWAP = 1ull << 42,
	HAS_LOOP = 1ull << 43,
	HAS_SWAP = 1ull << 44,
	RESTORES_RESERVATIONS = 1ull << 45,
	HAS_MOVABLE_ZONE = 1ull << 46,
};
#define LARGE (THP | MTHP)
#define has(wanted) (region.traits & (wanted))
#define has_all(wanted) (has(wanted) == (wanted))

/* What a page's VMA is like. An operation stops short of pages that it does not suit. */
enum page_flag {
	UNMAPPED = 1 << 0,
	UNREADABLE = 1 << 1,
	UNWRITABLE = 1 << 2,
	LOCKED = 1 << 3,
	DONT_FORK = 1 << 4,
	WIPE_ON_FORK = 1 << 5,
	UFFD_MISSING = 1 << 6,
	UFFD_WP = 1 << 7,
	UFFD_MINOR = 1 << 8,
	SEALED = 1 << 9,
	MERGEABLE = 1 << 10,
	GUARDED = 1 << 11,
	GROWS = 1 << 12, /* a stack's lower half, which comes and goes */
	MOVING = 1 << 13,
	/* These follow from the layout, and flags_of() adds them. */
	WIDE = 1 << 14, /* it stands for the untouched pages after it, too */
	VAST = 1 << 15, /* and those are too many to map */
};
#define EVERY_PAGE (~0u) /* an operation that avoids this is left out */
#define GAPS (UNMAPPED | GROWS)
#define REGISTERED (UFFD_MISSING | UFFD_WP | UFFD_MINOR)

/* The model's two words in each page. The racers have the ones between. */
enum word { HEAD, TAIL };

/* A page of the file, or a private copy */
struct content {
	uint64_t words[2];
	uint64_t pinned_frame;
	int place_in_pin;
	bool is_damaged;	   /* by a memory error in its folio */
	bool is_allocated;	   /* from the hugetlb pool */
	enum certainty reserved;   /* in the hugetlb pool */
	unsigned long truncations; /* each also drops every private copy, in every process */
};

struct page {
	unsigned int flags;
	long index; /* of its page in the file */
	struct content copy;
	bool has_copy;	      /* otherwise the file shows, or zeros */
	bool may_be_copied;   /* by this step, with no change to its data */
	bool is_lazy;	      /* it may turn to zeros */
	bool may_hide_writes; /* from soft-dirty, for a known bug */
	bool is_just_written; /* by this step */
	bool is_as_written;   /* it has not been copied or swapped since */
	bool was_freed;	      /* by MADV_FREE, though it may have been written since */
	uint64_t clean_frame; /* that MADV_FREE cleaned, and nothing has written since */
	uint64_t merged_frame; /* that it has shared with another page of the region */
	uint64_t mirrored_frame; /* that a device has read */
	enum certainty present, soft_dirty, write_protected, poisoned;
	int node, bound_node; /* -1 for unknown, and for none */
	int policy;	      /* -1 for unknown */
	uint64_t entry;	      /* in pagemap, after the last step */
};

/* Children share this with their parent. */
struct file_model {
	struct content pages[MAX_PAGES];
	long length;
};

enum uffd_mode { BY_SIGBUS, BY_THREAD, WITH_EVENTS, ASYNCHRONOUS, CLOSED };

extern struct region {
	uint64_t traits;
	char *_Atomic base;
	size_t unit; /* the size of its pages */
	size_t offsets[MAX_PAGES + 1];
	long count, first_hot, hot;
	struct page pages[MAX_PAGES];
	struct file_model *file;
	struct huge_pool pool; /* before the region was mapped */
	enum uffd_mode uffd_mode;
	bool is_child, is_pinned, is_referenced, is_damaged, is_pool_unknown, has_changed_cpu;
	pid_t held_child;
	uint64_t next_value;
} region;

/* Addresses and descriptors are the same in every trial. */
#define AREA(n) ((char *)((8ul + (n)) << 33))
#define PLACES 4	       /* where mremap can take the region, each differently aligned */
#define ATTIC AREA(PLACES)     /* room for pages that leave the region */
#define ALIAS AREA(PLACES + 1) /* a shared mapping of the region's file */
#define BUFFER AREA(PLACES + 2)
#define ZEROS AREA(PLACES + 3)
#define BALLOON AREA(PLACES + 4)
#define MOUNT_POINT "/tmp/races"
enum {
	FILE_FD = 30, UFFD_FD, PAGEMAP_FD, MEMORY_FD, PIPE_IN_FD, PIPE_OUT_FD, HOLDER_IN_FD,
	HOLDER_OUT_FD, PIN_FD, DEVICE_FD, FAIL_NTH_FD, FLAGS_FD, TRACE_FD,
};

struct range {
	long first, count;
};
#define WHOLE_REGION ((struct range){ 0, region.count })
#define ONE_PAGE(page) ((struct range){ page, 1 })
#define end_of(range) ((range).first + (range).count)
#define for_each_page(i, range) for (long i = (range).first; i < end_of(range); i++)
#define address_of(page) (region.base + region.offsets[page])
#define bytes_of(range) (region.offsets[end_of(range)] - region.offsets[(range).first])
#define number_of(page) ((long)(region.offsets[page] / region.unit)) /* as people count pages */
#define word_offset(word) ((word) == HEAD ? 0 : region.unit - sizeof(uint64_t))

static inline uint64_t frame_of(uint64_t entry)
{
	return entry & PAGEMAP_PRESENT ? entry & ((1ull << 55) - 1) : 0;
}

/* Markers, and entries for migration and devices, take the highest swap types. */
#define is_on_swap(entry) ((entry) & PAGEMAP_SWAPPED && (entry) % 32 < 8)

/* trace.c */
extern bool is_tracing;
extern _Thread_local const char *traced_function;
extern _Thread_local bool is_in_helper; /* whose own line stands for the calls that it makes */
PRINTF(1) void trace_line(const char *format, ...);
void trace_call(const char *name, const long arguments[6]);
const char *fd_name(int fd);
#define trace(...) (is_tracing ? trace_line(__VA_ARGS__) : (void)0)
/* Before a check that is about to fail: the C condition under which a reproducer has seen the same */
#define witness(is_wrong, format, ...) \
	(is_tracing && (is_wrong) ? trace_line("bug_if(" format ");", __VA_ARGS__) : (void)0)

/* kinds.c */
void choose_kind(const char *kind, uint64_t traits, long huge_kib);
char *place_address(int place);

/* features.c */
uint64_t kernel_traits(void);
uint64_t uffd_features(enum uffd_mode mode);

/* known.c */
enum known_bug {
	HUGETLB_MIGRATION_COUNTS_AS_THP,
	MLOCK_UFFD_WP_FAULT_LOOP,
	PIN_PRIVATE_THP_LOOP,
	MREMAP_NOMEM_LEAKS_COMMITMENT,
	MREMAP_HUGETLB_LOSES_RESERVATIONS,
	ARM64_WP_ASYNC_WARNING,
	UFFD_WP_IGNORES_NOMEM,
	MADV_FREE_LOSES_CHILD_DATA,
	HUGETLB_FREES_RESERVED_PAGE,
	HMM_HUGETLB_LOCK_ORDER,
	KPAGEFLAGS_CALLS_ALL_KSM,
	HUGETLB_NOMEM_MISCOUNTS,
	SCAN_PROTECTS_MIGRATING_PAGE,
	HUGETLB_FORK_IGNORES_PROTECTION,
	RECLAIM_LEAVES_STALE_TLB,
	KSM_FORK_LEAKS_ZERO_PAGES,
	HUGETLB_HELD_PAGE_MISCOUNTS,
	UFFD_MOVE_LEAKS_KSM_ZERO_PAGES,
	MIGRATION_HIDES_SOFT_DIRTY,
	HUGETLB_TRUNCATE_MISSES_FAULT,
	SHMEM_HOLE_IGNORES_NOMEM,
	EXT4_TRUNCATE_IGNORES_NOMEM,
	HUGETLB_SHARES_POISON,
	MERGE_LOSES_SOFT_DIRTY,
	PIN_HIDES_SOFT_DIRTY,
	UFFD_MOVE_REFUSES_MIGRATING_THP,
	SEEK_MISSES_MIGRATING_PAGE,
	EXT4_NOMEM_LEAKS_BLOCKS,
	HOLE_DROPS_KSM_ZERO_PAGE,
	PPC_HUGETLB_MISSES_MIGRATING_PAGE,
	/* Only in kernels after 6.12 */
	FIRST_MAINLINE_BUG,
	DOFORK_REFUSES_HUGETLB = FIRST_MAINLINE_BUG,
	GUARD_UFFD_WP_LOOP,
	MREMAP_SHRINK_LEAKS_COMMITMENT,
	PAGEMAP_HUGE_PAGE_EXCLUSIVE,
};
void look_for_known_bugs(const char *list);
bool steps_round(enum known_bug bug);
unsigned int avoided_for_bugs(const char *operation);

/* ranges.c */
unsigned int flags_of(long page);
unsigned int flags_in(struct range range);
long page_at(size_t offset);
struct range narrowed(struct range range, unsigned int avoids);
struct range alike(struct range range, unsigned int flags);
struct range at_most(struct range range, long count);
struct range buffered_part(struct range range);
enum distance { NEAR, FAR };
struct range partner_of(struct range *range, enum distance distance);

/* shadow.c: what becomes of the model */
struct content *content_of(long page);
bool has_data(long page);
bool is_past_end(long page);
void set_flags(struct range range, unsigned int set, unsigned int clear);
void note_copy(long page);
void note_fault(long page);
void note_write(long page, uint64_t value);
void note_zap(long page);
void note_unmap(struct range range);
void note_hole(long index);
void doubt_absence(struct range range);
void doubt_presence(struct range range);
void doubt_huge_mapping(void);
void doubt_protection(struct range range);
void doubt_clean(void);
void doubt_nodes(void);

/* observe.c: what the kernel says */
void read_run(const char *start, long count, uint64_t *entries);
uint64_t entry_at(const char *address);
void read_entries(uint64_t entries[MAX_PAGES]);
uint64_t frame_flags(uint64_t entry);
bool read_movable_zones(void);
bool is_movable(uint64_t frame);
#define FLAG(name) (1ull << KPF_##name)
int scan_pages(struct range range, struct pm_scan_arg request, uint64_t categories[MAX_PAGES]);
struct vma {
	char *start, *end;
	const char *text; /* its lines in smaps */
};
#define MAX_VMAS 64
int list_vmas(const char *path, struct vma vmas[MAX_VMAS]);

/* audit.c, views.c */
void audit_pages(void);
void audit_pool(void);
void compare_views(void);
void compare_with_alias(void);

/* pool.c: the hugetlb pages of the region's size */
const char *pool_file(const char *name);
struct huge_pool read_pool(void);
void resize_pool(long pages);
void fill_pool(void);
void empty_pool(void);

#endif
