/* Operations on the file behind the region. Their ranges are pages of the file. */
#include "operations.h"

#define offset_of(index, word) (region.offsets[index] + word_offset(word))

/* The first word of the second half of a page, and so past the racers' words */
#define middle_of(index) (region.offsets[index] + region.unit / 2)

static void judge_file(long index, enum word word, uint64_t value, const char *how)
{
	uint64_t expected = region.file->pages[index].words[word];

	witness(value != expected, "value != %#lx", expected);
	check(value == expected, "%s finds %#lx in the %s word of the file's page %ld, expected %#lx",
	      how, value, word == HEAD ? "first" : "last", number_of(index), expected);
}

static struct range in_file(struct range range)
{
	range.count = MAX(0, MIN(range.count, region.file->length - range.first));
	return at_most(range, has(HUGETLB) ? 2 : 6);
}

static void read_file(struct range range, int unused)
{
	(void)unused;
	range = in_file(range);
	for_each_page(index, range)
		for (enum word word = HEAD; word <= TAIL; word++) {
			uint64_t value = -1;

			MUST(pread64, FILE_FD, &value, sizeof(value), offset_of(index, word));
			judge_file(index, word, value, "read()");
		}
}

/* A file system may call a hole data, but never data a hole. */
static void seek(struct range range, int to_hole)
{
	range = in_file(range);
	for_each_page(index, range) {
		long offset = region.offsets[index], found = PLAIN(lseek, FILE_FD, offset, to_hole ? SEEK_HOLE : SEEK_DATA);
		bool is_wrong = region.file->pages[index].words[HEAD] && !region.is_damaged &&
				(to_hole ? found <= offset : found != offset);

		witness(is_wrong, "result == %ld", found);
		check(!is_wrong, "lseek takes the file's page %ld for a hole", number_of(index));
	}
}

static void write_file(struct range range, int unused)
{
	(void)unused;
	range = in_file(range);
	for_each_page(index, range)
		for (enum word word = HEAD; word <= TAIL; word++) {
			uint64_t value = region.file->pages[index].words[word] = new_value();

			MUST(pwrite64, FILE_FD, &value, sizeof(value), offset_of(index, word));
		}
}

static void note_allocation(long index)
{
	region.file->pages[index].is_allocated = has(HUGETLB);
	region.file->pages[index].reserved = NO;
}

static void use_alias(struct range range, int write)
{
	range = in_file(range);
	for_each_page(index, range) {
		for (enum word word = HEAD; word <= TAIL; word++) {
			char *address = ALIAS + offset_of(index, word);
			uint64_t value = new_value();
			long signal = -PERSIST(write ? try_store(address, value) : try_load(address, &value));

			if (signal && region.is_damaged)
				required(-EFAULT, "an access");
			witness(signal, "result == %ld", -signal);
			check(!signal, "the second mapping gave %s on page %ld", signal_name(signal),
			      number_of(index));
			if (write)
				region.file->pages[index].words[word] = value;
			judge_file(index, word, value, "the second mapping");
		}
		note_allocation(index);
	}
	/* The two mappings may share a table of PMDs. */
	if (has(SPARSE))
		doubt_absence(WHOLE_REGION);
}

static void read_alias(struct range range, int unused)
{
	(void)unused;
	use_alias(range, false);
}

static void write_alias(struct range range, int unused)
{
	(void)unused;
	use_alias(range, true);
}

static void drop_alias(struct range range, int unused)
{
	(void)unused;
	MUST(madvise, ALIAS + region.offsets[range.first], bytes_of(range), MADV_DONTNEED);
}

/* Before a call that may give the file new blocks. Punching a hole writes back first. */
static void spare_block_allocation(void)
{
	if (has(DISK) && !is_memory_limited() && steps_round(EXT4_NOMEM_LEAKS_BLOCKS))
		lift_obstacle();
}

void sync_file(void)
{
	spare_block_allocation();
	MUST(fdatasync, FILE_FD);
}

/* Part of a large folio cannot go without unmapping the rest. */
static void prepare_loss(void)
{
	char byte;

	doubt_protection(WHOLE_REGION);
	allow_loss(WHOLE_REGION);
	if (has(LARGE | DISK))
		doubt_presence(WHOLE_REGION);
	/* The bug needs a folio on swap. Every other allocation can still fail. */
	if (!has(SHMEM) || !is_obstructed() || !steps_round(SHMEM_HOLE_IGNORES_NOMEM))
		return;
	if (has(BACKGROUND))
		lift_obstacle(); /* the other thread could swap it out again */
	else
		for_each_page(index, WHOLE_REGION)
			PLAIN(pread64, FILE_FD, &byte, 1, region.offsets[index]);
}

static void note_copies_dropped(long index)
{
	for_each_page(i, WHOLE_REGION)
		if (region.pages[i].index == index && region.pages[i].has_copy)
			note_zap(i);
	region.file->pages[index].truncations++;
}

void punch_hole(struct range range, int unused)
{
	(void)unused;
	spare_block_allocation();
	prepare_loss();
	if (has(SHARED))
		begin_wipe(range);
	MUST(fallocate, FILE_FD, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, region.offsets[range.first],
	     bytes_of(range));
	if (has(SHARED))
		end_wipe(range);
	for_each_page(index, range) {
		/* Unlike other file systems, hugetlbfs drops the private copies too. */
		if (has(HUGETLB))
			note_copies_dropped(index);
		note_hole(index);
	}
}

static void remove_pages(struct range range, int unused)
{
	(void)unused;
	spare_block_allocation();
	prepare_loss();
	expect_event(range, REMOVE_EVENT);
	begin_wipe(range);
	MUST_ADVISE(range, MADV_REMOVE);
	end_wipe(range);
	for_each_page(i, range)
		note_hole(region.pages[i].index);
}

static void punch_half(struct range range, int unused)
{
	(void)unused;
	if (range.first >= region.file->length)
		return;
	spare_block_allocation();
	prepare_loss();
	doubt_presence(WHOLE_REGION);
	MUST(fallocate, FILE_FD, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, middle_of(range.first),
	     region.unit / 2);
	region.file->pages[range.first].words[TAIL] = 0;
}

static void note_truncation(long length)
{
	for (long index = length; index < region.file->length; index++) {
		note_copies_dropped(index);
		note_hole(index);
		region.file->pages[index].reserved = NO;
	}
	region.file->length = length;
}

/* Racers cannot be held, but they may still race for pages that the file has already. */
static void allocate_for_racers(struct range lost)
{
	lift_obstacle();
	for_each_page(index, lost)
		if (index >= region.first_hot && index < region.first_hot + region.hot)
			MUST(fallocate, FILE_FD, FALLOC_FL_KEEP_SIZE, region.offsets[index], region.unit);
}

void resize_file(long length)
{
	struct range lost = { length, MAX(0, region.file->length - length) };
	bool holds = lost.count && has(HUGETLB) && steps_round(HUGETLB_TRUNCATE_MISSES_FAULT);

	if (holds)
		hold_background_faults(true);
	if (holds && has_all(SHARED | RACERS))
		allocate_for_racers(lost);
	prepare_loss();
	set_flags(lost, has(RACERS) ? MOVING : 0, 0);
	begin_access_change(lost);
	begin_wipe(lost);
	MUST(ftruncate, FILE_FD, region.offsets[length]);
	end_wipe(lost);
	note_truncation(length);
	if (holds)
		hold_background_faults(false);
}

static void cut_file(struct range range, int unused)
{
	(void)unused;
	resize_file(range.first);
}

static void extend_file(struct range range, int unused)
{
	(void)unused;
	resize_file(region.count);
	set_flags(range, 0, MOVING);
	end_access_change(range);
}

static void cut_and_extend(struct range range, int at_middle)
{
	/* A write that races with it may land past the end, so the racers' words stay clear of it. */
	if (at_middle && !has(HUGETLB | RACERS) && range.first < region.file->length) {
		if (has(DISK) && steps_round(EXT4_TRUNCATE_IGNORES_NOMEM))
			lift_obstacle();
		prepare_loss();
		doubt_presence(WHOLE_REGION);
		MUST(ftruncate, FILE_FD, middle_of(range.first));
		note_truncation(range.first + 1);
		region.file->pages[range.first].words[TAIL] = 0;
	} else {
		resize_file(range.first);
	}
	extend_file(WHOLE_REGION, 0);
}

static void allocate(struct range range, int unused)
{
	(void)unused;
	range = in_file(range);
	if (!range.count)
		return;
	spare_block_allocation();
	MUST(fallocate, FILE_FD, FALLOC_FL_KEEP_SIZE, region.offsets[range.first], bytes_of(range));
	for_each_page(index, range)
		note_allocation(index);
}

static void write_back(struct range range, int unused)
{
	(void)unused;
	spare_block_allocation();
	MUST(msync, address_of(range.first), bytes_of(range), MS_SYNC);
}

static void evict(struct range range, int unused)
{
	(void)unused;
	sync_file();
	MUST(fadvise64, FILE_FD, region.offsets[range.first], bytes_of(range), POSIX_FADV_DONTNEED);
}

#define CHANGES_DATA .needs = HAS_FILE, .never = UNSEEN_COPIES
const struct operation file_operations[] = {
	{ "pread", read_file, .needs = HAS_FILE, .is_gentle = true, .weight = 2 },
	{ "seek", seek, { "data", "hole" }, .needs = HAS_FILE, .never = HUGETLB, .is_gentle = true, .weight = 1 },
	{ "pwrite", write_file, CHANGES_DATA | HUGETLB, .is_gentle = true, .weight = 2 },
	{ "alias-read", read_alias, .needs = HAS_FILE, .never = FULL_POOL, .is_gentle = true, .weight = 2 },
	{ "alias-write", write_alias, CHANGES_DATA | FULL_POOL, .is_gentle = true, .weight = 2 },
	{ "alias-drop", drop_alias, .needs = HAS_FILE, .weight = 1 },
	{ "punch", punch_hole, .needs = SHARED, .never = FULL_POOL, .weight = 2 },
	{ "punch-behind", punch_hole, CHANGES_DATA | SHARED, .weight = 2 },
	{ "punch-half", punch_half, CHANGES_DATA, .weight = 1 },
	{ "remove", remove_pages, .needs = SHARED, .never = FULL_POOL, .avoids = GAPS | LOCKED, .weight = 1 },
	{ "truncate", cut_file, CHANGES_DATA | RACERS | FULL_POOL, .weight = 1 },
	{ "extend", extend_file, .needs = HAS_FILE, .never = RACERS | FULL_POOL, .takes_no_range = true,
	  .weight = 1 },
	{ "truncate-and-back", cut_and_extend, { "edge", "middle" }, CHANGES_DATA | FULL_POOL, .weight = 2 },
	{ "fallocate", allocate, .needs = HAS_FILE, .avoids = WIDE, .weight = 1 },
	{ "msync", write_back, .needs = DISK | SHARED, .avoids = GAPS, .weight = 2 },
	{ "evict", evict, .needs = DISK, .weight = 2 },
	{ 0 },
};
