#include "collect/forks.h"

#include <unistd.h>

#include "base/clock.h"
#include "targets/proc.h"

/* Readings take at most this part of one CPU's time, after a first BURST of it. */
#define BUDGET_DIVISOR 1000
#define BURST	       (200 * MILLISECOND)

/* A family is read again when its members or its size change, or else after this long. */
#define LONGEST_INTERVAL MINUTE
#define FAMILIES_AT_ONCE 32

struct member {
	uint64_t discount[RESIDENT_PARTS]; /* the pages that others pay for */
	uint64_t seen_in;		   /* a round of forks_prepare() */
};

struct family {
	uint64_t founder;
	uint64_t members, members_read; /* sums of hashes: now, and at the last reading */
	uint64_t pages, pages_read;
	size_t size;
	uint64_t eldest_start, eldest;
	int64_t read_at;
	bool has_job;
};

struct forks {
	struct map members;  /* by address space */
	struct map families; /* by founder */
	uint64_t round;
	int64_t paid_until;
};

struct reading {
	uint64_t address_space;
	pid_t pid;
	bool is_done;
	uint64_t discount[RESIDENT_PARTS];
};

struct family_job {
	struct forks *forks;
	struct family *family;
	VEC(struct reading) readings;
};

struct forks *forks_new(void)
{
	return xcalloc(1, sizeof(struct forks));
}

static uint64_t pages_in(struct buf *text, const char *field)
{
	return KIB(strtoull(proc_status_field(buf_text(text), field), NULL, 10)) / getpagesize();
}

static void read_member(struct reading *reading)
{
	static const char *const fields[RESIDENT_PARTS][2] = {
		[RESIDENT_ANONYMOUS] = { "RssAnon", "Pss_Anon" },
		[RESIDENT_FILES] = { "RssFile", "Pss_File" },
		[RESIDENT_SHARED] = { "RssShmem", "Pss_Shmem" },
	};
	AUTO(buf) struct buf status = {};
	AUTO(buf) struct buf shares = {};

	/* In this order, a process that grows meanwhile does not get too large a discount. */
	reading->is_done = proc_read(reading->pid, "status", KIB(64), &status) &&
			   proc_read(reading->pid, "smaps_rollup", KIB(4), &shares);
	for (size_t part = 0; part < RESIDENT_PARTS; part++) {
		uint64_t whole = pages_in(&status, fields[part][0]);
		uint64_t share = pages_in(&shares, fields[part][1]);

		reading->discount[part] = whole - MIN(share, whole);
	}
}

/* The members' shares add up only if they are of one moment, so they take effect together. */
static void read_family(struct job *job)
{
	AUTO_FREE struct family_job *work = job->subject;
	struct forks *forks = work->forks;
	int64_t began = clock_read(CLOCK_THREAD_CPUTIME_ID);

	vec_for_each(reading, &work->readings) {
		UNLOCKED;
		read_member(reading);
	}
	forks->paid_until = MAX(forks->paid_until, clock_monotonic() - BURST * BUDGET_DIVISOR) +
			    (clock_read(CLOCK_THREAD_CPUTIME_ID) - began) * BUDGET_DIVISOR;
	vec_for_each(reading, &work->readings) {
		struct member *member = map_pointer(&forks->members, reading->address_space);

		if (member && reading->is_done)
			memcpy(member->discount, reading->discount, sizeof(member->discount));
	}
	work->family->has_job = false;
	vec_free(&work->readings);
}

static void count_families(struct forks *forks, const resident_list *residents)
{
	map_for_each(entry, &forks->families) {
		struct family *family = entry->pointer;

		family->size = family->members = family->pages = 0;
	}
	vec_for_each(resident, residents) {
		struct map_entry *entry = map_insert(&forks->families, resident->founder, NULL);
		struct family *family = entry->pointer ?: xcalloc(1, sizeof(*family));

		entry->pointer = family;
		family->founder = resident->founder;
		if (!family->size++ || resident->start_time < family->eldest_start) {
			family->eldest_start = resident->start_time;
			family->eldest = resident->address_space;
		}
		family->members += mix(1, resident->address_space);
		for (size_t part = 0; part < RESIDENT_PARTS; part++)
			family->pages += resident->memory.resident[part];
	}
}

/* Until a new member is read, it is taken to share what the eldest has, which is paid for. */
static void note_member(struct forks *forks, const struct resident_record *resident,
			const struct resident_record *eldest)
{
	struct map_entry *entry = map_insert(&forks->members, resident->address_space, NULL);
	struct member *member = entry->pointer;

	if (!member) {
		entry->pointer = member = xcalloc(1, sizeof(*member));
		for (size_t part = 0; resident != eldest && part < RESIDENT_PARTS; part++)
			member->discount[part] = part == RESIDENT_SHARED ?
							 resident->memory.resident[part] :
							 MIN(resident->memory.resident[part],
							     eldest->memory.resident[part]);
	}
	member->seen_in = forks->round;
}

static bool forget_member(struct map_entry *entry, void *context)
{
	const struct forks *forks = context;
	struct member *member = entry->pointer;

	if (member->seen_in == forks->round)
		return false;
	free(member);
	return true;
}

static bool forget_family(struct map_entry *entry, UNUSED void *context)
{
	struct family *family = entry->pointer;

	if (family->size > 1 || family->has_job)
		return false;
	free(family);
	return true;
}

static bool is_due(const struct family *family, int64_t now)
{
	return family->size > 1 && !family->has_job &&
	       (family->members != family->members_read ||
		llabs((int64_t)(family->pages - family->pages_read)) >
			(int64_t)family->pages / 16 ||
		now - family->read_at >= LONGEST_INTERVAL);
}

static int compare_turns(const void *left, const void *right)
{
	const struct family *const *a = left, *const *b = right;

	return COMPARE((*a)->read_at, (*b)->read_at);
}

static void add_job(struct forks *forks, struct family *family, const resident_list *residents,
		    struct job_pool *jobs, const struct process_table *processes, int64_t time)
{
	struct family_job *work = xcalloc(1, sizeof(*work));
	struct job job = { read_family, .subject = work, .lane = LANE_PROCESS, .cause = time };

	*work = (struct family_job){ forks, .family = family };
	vec_for_each(resident, residents) {
		struct mapped_file *program;

		if (resident->founder != family->founder)
			continue;
		job.asker = process_table_running(processes, resident->process, &program);
		if (job.asker.pid)
			vec_push(&work->readings,
				 { resident->address_space, .pid = job.asker.pid });
	}
	family->has_job = true;
	family->members_read = family->members;
	family->pages_read = family->pages;
	family->read_at = time;
	jobs_add(jobs, &job);
}

void forks_prepare(struct forks *forks, const resident_list *residents, struct job_pool *jobs,
		   const struct process_table *processes, int64_t time)
{
	AUTO_FREE VEC(struct family *) due = {};
	AUTO(map) struct map by_space = {};
	HOLD(jobs_lock(jobs));

	forks->round++;
	count_families(forks, residents);
	vec_for_each(resident, residents)
		map_insert(&by_space, resident->address_space, NULL)->pointer = resident;
	vec_for_each(resident, residents) {
		const struct family *family = map_pointer(&forks->families, resident->founder);

		if (family->size > 1)
			note_member(forks, resident, map_pointer(&by_space, family->eldest));
	}
	map_remove_if(&forks->members, forget_member, forks);
	map_remove_if(&forks->families, forget_family, NULL);
	if (forks->paid_until > time)
		return;
	map_for_each(entry, &forks->families)
		if (is_due(entry->pointer, time))
			vec_push(&due, entry->pointer);
	vec_sort(&due, compare_turns);
	for (size_t i = 0; i < MIN(due.count, FAMILIES_AT_ONCE); i++)
		add_job(forks, due.items[i], residents, jobs, processes, time);
}

bool forks_take_share(const struct forks *forks, struct job_pool *jobs,
		      struct resident_record *resident)
{
	HOLD(jobs_lock(jobs));
	const struct member *member = map_pointer(&forks->members, resident->address_space);

	for (size_t part = 0; member && part < RESIDENT_PARTS; part++)
		resident->memory.resident[part] -=
			MIN(member->discount[part], resident->memory.resident[part]);
	return member;
}
