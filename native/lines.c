/*
 * lines VMLINUX BLOCKS [NAME...]: which source lines have code, and in which parts of a boot they
 * ran. With names, only the files of those base names. It prints
 *
 *	F ID PATH		before the first use of a file
 *	N ID LINE NAME		a function, and the line that it is declared on
 *	L ID LINE PARTS		a line, and a bit mask in hex; a line may come many times
 *
 * With - for BLOCKS, it writes those lines' ranges of addresses instead, for the plugin.
 *
 * A line's code is what the line table gives it, and all that was inlined at a call on it.
 */
#include <dwarf.h>
#include <elfutils/libdw.h>
#include <err.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include "blocks.h"

#define FIRST_ADDRESS 4096 /* the linker moves code that it discards to 0 */

static struct block *blocks; /* by address */
static uint64_t *reach; /* the highest end among the blocks up to each */
static uint64_t *mask;
static size_t block_count, mask_words = 1;
static char **names;
static bool lists_ranges;

struct unit {
	Dwarf_Files *files;
	size_t file_count;
	enum { UNWANTED, WANTED, PRINTED } *states;
	size_t first_id;
};

static void *allocate(size_t count, size_t size)
{
	void *memory = calloc(count + 1, size);

	if (!memory)
		err(1, "calloc");
	return memory;
}

static int by_address(const void *one, const void *other)
{
	uint64_t a = ((const struct block *)one)->address, b = ((const struct block *)other)->address;

	return (a > b) - (a < b);
}

static void read_blocks(const char *path)
{
	int fd = open(path, O_RDONLY);
	struct stat file;
	uint64_t end = 0;

	if (fd < 0 || fstat(fd, &file))
		err(1, "%s", path);
	block_count = file.st_size / sizeof(*blocks);
	blocks = mmap(NULL, file.st_size, PROT_READ | PROT_WRITE, MAP_PRIVATE, fd, 0);
	if (blocks == MAP_FAILED || !block_count || blocks[--block_count].size)
		errx(1, "QEMU ended before the plugin had written its data");
	qsort(blocks, block_count, sizeof(*blocks), by_address);
	reach = allocate(block_count, sizeof(*reach));
	for (size_t i = 0; i < block_count; i++) {
		if (blocks[i].address + blocks[i].size > end)
			end = blocks[i].address + blocks[i].size;
		reach[i] = end;
		if (blocks[i].part / 64 >= mask_words)
			mask_words = blocks[i].part / 64 + 1;
	}
	mask = allocate(mask_words, sizeof(*mask));
}

static void add_code(uint64_t start, uint64_t end)
{
	size_t low = 0, high = block_count;

	if (lists_ranges)
		fwrite(&(struct block){ start, end - start, 0 }, sizeof(struct block), 1, stdout);
	while (low < high) {
		size_t middle = (low + high) / 2;

		if (reach[middle] <= start)
			low = middle + 1;
		else
			high = middle;
	}
	for (struct block *each = blocks + low; each < blocks + block_count && each->address < end; each++)
		if (each->address + each->size > start)
			mask[each->part / 64] |= 1ull << each->part % 64;
}

static bool is_wanted(const char *path)
{
	for (char **name = names; *name; name++)
		if (!strcmp(basename(path), *name))
			return true;
	return !*names;
}

static bool use_file(struct unit *unit, size_t file)
{
	if (file >= unit->file_count || unit->states[file] == UNWANTED)
		return false;
	if (unit->states[file] == WANTED && !lists_ranges)
		printf("F %zu %s\n", unit->first_id + file, dwarf_filesrc(unit->files, file, NULL, NULL));
	unit->states[file] = PRINTED;
	return true;
}

/* Clears the mask */
static void print_line(struct unit *unit, size_t file, uint64_t line)
{
	if (lists_ranges)
		return;
	printf("L %zu %" PRIu64 " %" PRIx64, unit->first_id + file, line, mask[mask_words - 1]);
	for (size_t word = mask_words - 1; word--;)
		printf("%016" PRIx64, mask[word]);
	putchar('\n');
	memset(mask, 0, mask_words * sizeof(*mask));
}

static void read_line_table(struct unit *unit, Dwarf_Die *die)
{
	Dwarf_Lines *rows;
	size_t count;

	if (dwarf_getsrclines(die, &rows, &count))
		return;
	for (size_t i = 0; i + 1 < count; i++) {
		Dwarf_Line *row = dwarf_onesrcline(rows, i);
		Dwarf_Addr start, end;
		Dwarf_Files *files;
		bool is_end;
		size_t file;
		int line;

		if (dwarf_lineendsequence(row, &is_end) || is_end || dwarf_lineno(row, &line) ||
		    dwarf_lineaddr(row, &start) || dwarf_lineaddr(dwarf_onesrcline(rows, i + 1), &end) ||
		    dwarf_line_file(row, &files, &file))
			continue;
		if (line && FIRST_ADDRESS <= start && start < end && use_file(unit, file)) {
			add_code(start, end);
			print_line(unit, file, line);
		}
	}
}

/* Where a DIE is declared or called, if that is in a wanted file */
static bool find_place(struct unit *unit, Dwarf_Die *die, int file_attribute, int line_attribute,
		       Dwarf_Word *file, Dwarf_Word *line)
{
	Dwarf_Attribute attribute;

	return !dwarf_formudata(dwarf_attr(die, file_attribute, &attribute), file) &&
	       !dwarf_formudata(dwarf_attr(die, line_attribute, &attribute), line) &&
	       use_file(unit, *file);
}

static void read_function(struct unit *unit, Dwarf_Die *die)
{
	Dwarf_Word file, line;

	if (!lists_ranges && !dwarf_hasattr(die, DW_AT_declaration) && dwarf_diename(die) &&
	    find_place(unit, die, DW_AT_decl_file, DW_AT_decl_line, &file, &line))
		printf("N %zu %" PRIu64 " %s\n", unit->first_id + (size_t)file, line, dwarf_diename(die));
}

static void read_inlined_call(struct unit *unit, Dwarf_Die *die)
{
	Dwarf_Addr base, start, end;
	bool has_code = false;
	Dwarf_Word file, line;

	if (!find_place(unit, die, DW_AT_call_file, DW_AT_call_line, &file, &line))
		return;
	for (ptrdiff_t next = 0; (next = dwarf_ranges(die, next, &base, &start, &end)) > 0;)
		if (FIRST_ADDRESS <= start && start < end) {
			add_code(start, end);
			has_code = true;
		}
	if (has_code)
		print_line(unit, file, line);
}

static void read_children(struct unit *unit, Dwarf_Die *parent)
{
	Dwarf_Die die;

	if (dwarf_child(parent, &die))
		return;
	do {
		if (dwarf_tag(&die) == DW_TAG_subprogram)
			read_function(unit, &die);
		else if (dwarf_tag(&die) == DW_TAG_inlined_subroutine)
			read_inlined_call(unit, &die);
		read_children(unit, &die);
	} while (!dwarf_siblingof(&die, &die));
}

static void read_unit(Dwarf_Die *die)
{
	static size_t next_id;
	struct unit unit = { .first_id = next_id };
	bool has_wanted = false;

	if (dwarf_getsrcfiles(die, &unit.files, &unit.file_count))
		return;
	next_id += unit.file_count;
	unit.states = allocate(unit.file_count, sizeof(*unit.states));
	for (size_t file = 0; file < unit.file_count; file++)
		if (is_wanted(dwarf_filesrc(unit.files, file, NULL, NULL))) {
			unit.states[file] = WANTED;
			has_wanted = true;
		}
	if (has_wanted) {
		read_line_table(&unit, die);
		read_children(&unit, die);
	}
	free(unit.states);
}

int main(int argc, char **argv)
{
	Dwarf_CU *unit = NULL;
	Dwarf *dwarf;
	Dwarf_Die die;

	if (argc < 3)
		errx(2, "usage: lines VMLINUX BLOCKS [NAME...]");
	names = argv + 3;
	if (!(dwarf = dwarf_begin(open(argv[1], O_RDONLY), DWARF_C_READ)))
		errx(1, "cannot read the line table of vmlinux: %s", dwarf_errmsg(-1));
	if (!(lists_ranges = !strcmp(argv[2], "-")))
		read_blocks(argv[2]);
	while (!dwarf_get_units(dwarf, unit, &unit, NULL, NULL, &die, NULL))
		read_unit(&die);
	return fflush(stdout) ? 1 : 0;
}
