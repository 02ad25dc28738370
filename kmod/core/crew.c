// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * The admission rule of every kind of executor, and the count of its workers.
 *
 * A task keeps its cell while it runs, and an executor has a cell for each place
 * in its queue and for each worker. So a free cell means that the task may be
 * queued or that a worker is idle, and the fast path needs to know nothing else.
 */
#include "core.h"

void weir_crew_init(struct weir_core *core, struct weir_crew *crew,
		    const struct weir_ioc_crew *settings,
		    const struct weir_crew_ops *ops)
{
	*crew = (struct weir_crew){ .ops = ops, .settings = *settings };
	core->crew = crew;
}

/* A result that the core has filed is in nobody's way. */
static u32 cell_limit(struct weir_core *core)
{
	const struct weir_crew *crew = core->crew;

	return min(crew->settings.capacity + crew->places + crew->filed,
		   core->config.max_capacity);
}

bool weir_crew_can_file(struct weir_core *core)
{
	return cell_limit(core) < core->config.max_capacity;
}

static void fit_cells(struct weir_core *core)
{
	WRITE_ONCE(core->config.capacity,
		   min(core->config.capacity, cell_limit(core)));
}

static bool can_grow(const struct weir_crew *crew)
{
	return crew->places < crew->settings.max_workers;
}

static bool is_short_staffed(const struct weir_crew *crew)
{
	return crew->places < max(crew->settings.core_workers, 1U);
}

static bool grows_first(const struct weir_crew *crew)
{
	return crew->settings.flags & WEIR_CREW_GROW_FIRST && can_grow(crew);
}

u32 weir_crew_flags(struct weir_core *core)
{
	const struct weir_crew *crew = core->crew;
	u32 flags = 0;

	if (is_short_staffed(crew) || grows_first(crew))
		flags |= WEIR_FLAG_ASK(WEIR_SENDERS);
	if (can_grow(crew) || core->config.capacity < cell_limit(core))
		flags |= WEIR_FLAG_POLICY;
	/* The last worker may retire while a task is being written. */
	if (!crew->places)
		flags |= WEIR_FLAG_WAKE(WEIR_RECEIVERS);
	if (crew->serving > crew->places)
		flags |= WEIR_FLAG_ASK(WEIR_RECEIVERS);
	return flags;
}

static void count_in(struct weir_crew *crew)
{
	crew->serving++;
	crew->peak = max(crew->peak, crew->serving);
}

static void show_patience(struct weir_core *core)
{
	const struct weir_crew *crew = core->crew;
	s64 *patience_ns = &core->map.header->patience_ns;
	s64 patience = crew->places > crew->settings.core_workers ?
			       crew->settings.keep_alive_ns :
			       WEIR_DEADLINE_NEVER;

	if (READ_ONCE(*patience_ns) != patience)
		WRITE_ONCE(*patience_ns, patience);
}

/* A place that cannot be filled is given up. */
static int fill_places(struct weir_core *core)
{
	struct weir_crew *crew = core->crew;
	int ret;

	show_patience(core);
	while (crew->ops->hire && crew->serving < crew->places) {
		ret = crew->ops->hire(core);
		if (ret) {
			crew->places = crew->serving;
			return ret;
		}
		count_in(crew);
	}
	return 0;
}

static int add_place(struct weir_core *core)
{
	core->crew->places++;
	return fill_places(core);
}

static void sweep(struct weir_core *core)
{
	if (core->crew->ops->sweep)
		core->crew->ops->sweep(core);
}

/* Those that are queued or running. */
static u32 count_tasks(struct weir_core *core)
{
	u32 cells;

	sweep(core);
	cells = weir_count_in_use(core);
	return cells - min(core->crew->filed, cells);
}

/* Gets a cell for a new task. -EAGAIN leaves it to the policy. */
int weir_crew_admit(struct weir_core *core, u32 member, struct weir_hold *hold)
{
	struct weir_crew *crew = core->crew;
	int ret;

	if (is_short_staffed(crew) ||
	    (grows_first(crew) && count_tasks(core) >= crew->places)) {
		ret = add_place(core);
		if (ret && !crew->places)
			return ret;
	}
	ret = weir_grant_room(core, cell_limit(core), member, hold);
	if (ret != -EAGAIN)
		return ret;

	sweep(core);
	ret = weir_grant_room(core, cell_limit(core), member, hold);
	if (ret == -EAGAIN && can_grow(crew) && weir_crew_can_file(core) &&
	    !core->stunted && !add_place(core))
		ret = weir_grant_room(core, cell_limit(core), member, hold);
	return ret;
}

/*
 * Idle workers must look at their patience again. One that is not in the line may
 * have looked just before it changed, so do this once more when all of them are.
 */
static void rouse(struct weir_core *core)
{
	struct weir_line *idle = &core->lines[WEIR_RECEIVERS];

	core->crew->uninformed = idle->count < core->crew->serving;
	weir_line_finish_all(core, idle, -EUSERS);
}

/* Comes before the lines are served. */
void weir_crew_serve(struct weir_core *core)
{
	struct weir_crew *crew = core->crew;

	if (core->removed) {
		if (crew->ops->close)
			crew->ops->close(core);
		return;
	}
	if (crew->uninformed &&
	    core->lines[WEIR_RECEIVERS].count >= crew->serving)
		rouse(core);
	/* Processes are slow to start, so the core ones do so ahead of need. */
	if (!crew->ops->hire && !core->terminated)
		crew->places = max(crew->places, crew->settings.core_workers);
	if (!crew->places && weir_state_has_messages(core))
		crew->places = 1;
	fill_places(core);
	fit_cells(core);
}

/* Comes after, and tells pollers how things now stand. */
void weir_crew_show(struct weir_core *core)
{
	struct weir_crew *crew = core->crew;
	u32 shown = 0;

	if (!crew->serving &&
	    (core->removed || weir_state_holder(core) == WEIR_HOLDERS_NONE))
		shown = WEIR_CREW_SHOWS_END;
	else if (crew->serving < crew->places && !core->removed)
		shown = WEIR_CREW_SHOWS_VACANCY;
	if (shown && shown != crew->shown)
		weir_host_wake_pollers(core);
	crew->shown = shown;
}

u32 weir_crew_busy(struct weir_core *core)
{
	return core->crew->ops->busy ? core->crew->ops->busy(core) : 0;
}

/* For a worker that the core has not hired. */
int weir_crew_enlist(struct weir_core *core)
{
	struct weir_crew *crew = core->crew;

	lockdep_assert_held(&core->lock);

	if (core->removed)
		return -EIDRM;
	if (crew->serving >= crew->settings.max_workers)
		return -EUSERS;
	count_in(crew);
	crew->places = max(crew->places, crew->serving);
	return 0;
}

/* The worker's cell goes with it, so no task can have counted on that worker. */
static bool give_up_place(struct weir_core *core)
{
	struct weir_crew *crew = core->crew;

	if (crew->places <= crew->settings.core_workers ||
	    weir_state_has_messages(core))
		return false;
	sweep(core);
	crew->places--;
	fit_cells(core);
	weir_store_trim(core);
	if (!weir_store_is_oversized(core))
		return true;
	crew->places++;
	weir_store_resize(core, core->config.capacity + 1);
	return false;
}

/* Returns whether the worker is to go. One that dies only lowers @serving. */
bool weir_crew_retire(struct weir_core *core, u32 when)
{
	struct weir_crew *crew = core->crew;

	lockdep_assert_held(&core->lock);

	if (crew->serving <= crew->places) {
		if (when == WEIR_RETIRE_NOW)
			crew->places--;
		else if (when != WEIR_RETIRE_IF_SPARE || !give_up_place(core))
			return false;
	}
	crew->serving--;
	return true;
}

static int change_crew(struct weir_core *core,
		       const struct weir_ioc_crew_change *change)
{
	struct weir_crew *crew = core->crew;
	struct weir_ioc_crew settings = crew->settings;
	u32 fields = change->change.fields;

	if (core->removed)
		return -EIDRM;
	weir_crew_apply(&settings, change);
	if (weir_check_crew(&settings, core->config.max_capacity))
		return -EINVAL;

	/* Field by field: the others are read without the lock. */
	weir_crew_apply(&crew->settings, change);
	WRITE_ONCE(core->config.overflow, weir_crew_overflow(settings.policy));
	crew->places = min(crew->places, settings.max_workers);
	/* What is queued need not wait for another submit to get the new workers. */
	if (is_short_staffed(crew))
		crew->places = max(crew->places, min(count_tasks(core),
						     settings.core_workers));
	core->news = true;

	show_patience(core);
	if (fields & WEIR_CHANGE_WORKERS)
		rouse(core);
	return 0;
}

int weir_crew_change(struct weir_core *core,
		     const struct weir_ioc_crew_change *change)
{
	int ret;

	mutex_lock(&core->lock);
	ret = change_crew(core, change);
	weir_core_unlock(core);
	return ret;
}

void weir_crew_stat(struct weir_core *core, struct weir_ioc_crew_stat *stat)
{
	const struct weir_crew *crew = core->crew;

	mutex_lock(&core->lock);
	*stat = (struct weir_ioc_crew_stat){
		.crew = crew->settings,
		.workers = crew->serving,
		.peak_workers = crew->peak,
		.failed = crew->failed,
		.cancelled = crew->cancelled,
		.evicted = core->counters.evicted,
	};
	mutex_unlock(&core->lock);
}
