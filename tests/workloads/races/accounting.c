/* Whatever a trial did, its end must leave the kernel's accounts as they were. */
#include <sys/vfs.h>
#include "trial.h"

enum source { MEMINFO, VMSTAT, OWN_FILE };
static const char *const files[] = { "/proc/meminfo", "/proc/vmstat", NULL };
static char moved[256]; /* the C expression for the account that has changed */

static const struct account {
	const char *name, *less; /* another count that is taken off it */
	enum source source;
	bool is_exact; /* no other task in the guest moves it */
} accounts[] = {
	{ "AnonHugePages", NULL, MEMINFO, true },
	{ "ShmemHugePages", NULL, MEMINFO, true },
	{ "ShmemPmdMapped", NULL, MEMINFO, true },
	{ "Shmem", NULL, MEMINFO, true },
	{ "Zswapped", NULL, MEMINFO, false },
	{ "Committed_AS", NULL, MEMINFO, false },
	{ "Mlocked", NULL, MEMINFO, false },
	{ "PageTables", NULL, MEMINFO, false },
	{ "AnonPages", NULL, MEMINFO, false },
	{ "Mapped", NULL, MEMINFO, false },
	{ "Active(anon)", NULL, MEMINFO, false },
	{ "Inactive(anon)", NULL, MEMINFO, false },
	{ "Unevictable", NULL, MEMINFO, false },
	{ "nr_foll_pin_acquired", "nr_foll_pin_released", VMSTAT, true },
	{ "nr_isolated_anon", NULL, VMSTAT, true },
	{ "nr_isolated_file", NULL, VMSTAT, true },
	{ "/sys/kernel/mm/ksm/ksm_zero_pages", NULL, OWN_FILE, true },
	{ "/sys/kernel/mm/transparent_hugepage/hugepages-64kB/stats/nr_anon", NULL, OWN_FILE, true },
	{ "/sys/kernel/mm/transparent_hugepage/hugepages-2048kB/stats/nr_anon", NULL, OWN_FILE, true },
	{ "/sys/kernel/mm/transparent_hugepage/hugepages-2048kB/stats/nr_anon_partially_mapped", NULL, OWN_FILE, true },
};

static struct balance {
	long counts[ARRAY_SIZE(accounts)];
	struct huge_pool pool;
	struct statfs mount;
} opening;

static void read_balance(struct balance *balance)
{
	static char texts[OWN_FILE + 1][8192];

	/* Moving no pages empties every CPU's batches of pages. */
	syscall(SYS_move_pages, 0, 0, &balance, &(int){ 0 }, &(int){ 0 }, 0);
	write_text("/proc/sys/vm/stat_refresh", "1");
	read_text(files[MEMINFO], texts[MEMINFO], sizeof(*texts));
	read_text(files[VMSTAT], texts[VMSTAT], sizeof(*texts));
	for (size_t i = 0; i < ARRAY_SIZE(accounts); i++) {
		const struct account *account = &accounts[i];
		char *text = texts[account->source];

		if (has(HUGETLB) && strstr(account->name, "nr_anon") && steps_round(HUGETLB_MIGRATION_COUNTS_AS_THP))
			balance->counts[i] = 0;
		else if (account->source == OWN_FILE)
			balance->counts[i] = read_text(account->name, text, sizeof(*texts)) ? atol(text) : 0;
		else
			balance->counts[i] = find_field(text, account->name) -
					     (account->less ? find_field(text, account->less) : 0);
	}
	balance->pool = has(HUGETLB) ? read_pool() : (struct huge_pool){ 0 };
	if (has(MOUNTED))
		must(statfs(MOUNT_POINT, &balance->mount));
	/* The page that the mount keeps reserved may be a surplus one. */
	if (has(MOUNTED) && balance->pool.surplus == 1)
		balance->pool = (struct huge_pool){ balance->pool.total - 1, balance->pool.free - 1,
						    .reserved = balance->pool.reserved };
	/* A poisoned page is kept out of use, and with it whatever it counts in. */
	if (has(POISONING))
		*balance = (struct balance){ .pool.reserved = balance->pool.reserved };
}

void note_accounts(void)
{
	read_balance(&opening);
}

/* Because the trial has met a known bug */
static bool is_excused(const struct account *account)
{
	return (shared->commitment_is_off && !strcmp(account->name, "Committed_AS")) ||
	       (shared->zero_pages_are_off && strstr(account->name, "ksm_zero_pages"));
}

static const char *difference(const struct balance *closing, bool exact)
{
	const struct huge_pool *before = &opening.pool, *after = &closing->pool;
	static char text[256];

	snprintf(text, sizeof(text),
		 "after the exit %ld of %ld huge pages are free and %ld reserved, not %ld of %ld and %ld",
		 after->free, after->total, after->reserved, before->free, before->total, before->reserved);
	if (exact && memcmp(before, after, sizeof(*after))) {
		snprintf(moved, sizeof(moved), "number_in(\"%s\", \"\")",
			 pool_file(before->free != after->free ? "free" : "resv"));
		return text;
	}
	if (exact && has(MOUNTED) && closing->mount.f_bfree != opening.mount.f_bfree) {
		snprintf(text, sizeof(text), "after the exit the file system's free blocks have changed by %ld",
			 (long)(closing->mount.f_bfree - opening.mount.f_bfree));
		snprintf(moved, sizeof(moved), "free_blocks(\"%s\")", MOUNT_POINT);
		return text;
	}
	for (size_t i = 0; i < ARRAY_SIZE(accounts); i++)
		if (accounts[i].is_exact == exact && closing->counts[i] != opening.counts[i] && !is_excused(&accounts[i])) {
			snprintf(text, sizeof(text), "after the exit %s%s%s has changed by %ld", accounts[i].name,
				 accounts[i].less ? " less " : "", accounts[i].less ?: "",
				 closing->counts[i] - opening.counts[i]);
			snprintf(moved, sizeof(moved), "number_in(\"%s\", \"%s\")", files[accounts[i].source] ?: accounts[i].name,
				 accounts[i].source == OWN_FILE ? "" : accounts[i].name);
			if (accounts[i].less)
				sprintf(strchr(moved, '\0'), " - number_in(\"/proc/vmstat\", \"%s\")", accounts[i].less);
			return text;
		}
	return NULL;
}

/* NULL, or what has changed since the last call. A change that is not exact may be chance. */
const char *changed_account(bool *is_exact, int patience)
{
	struct balance closing;
	const char *change;

	/* Workers and RCU callbacks free some things later. */
	for (int tries = 0;; tries++) {
		read_balance(&closing);
		change = difference(&closing, true);
		*is_exact = change;
		change = change ?: difference(&closing, false);
		if (!change || tries >= (*is_exact ? patience : 2))
			break;
		/* A folio that was being written out stays in the swap cache after its process has gone. */
		if (has(HAS_SWAP) && (*is_exact ? tries == 3 : tries == 1 && meminfo("SwapCached") > 0))
			restart_swap();
		usleep(tries * 2000);
	}
	opening = closing;
	shared->commitment_is_off = shared->zero_pages_are_off = false;
	traced_function = "account";
	if (change)
		trace("return %s;", moved);
	return change;
}
