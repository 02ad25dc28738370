/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * A storm: actors use a queue, a pool, a topic, a shared executor and a drain,
 * and meet random fates. Their parent replaces the dead. Now and then it calls a
 * calm, in which the living must deliver everything, and checks the ledger.
 */
#ifndef WEIR_SELFTESTS_STORM_H
#define WEIR_SELFTESTS_STORM_H

#include <weir_executor.h>
#include <weir_usage.h>

#include "scene.h"
#include "storm_ledger.h"

/* Conducting: storm.c */

struct storm_plan {
	/* Of each role. Residents are never harmed. */
	unsigned int mortals;
	unsigned int residents;
	int64_t pace_ns; /* a sender's mean pause */
};

struct storm_tally {
	unsigned int kills; /* by SIGKILL, without those of the OOM killer */
	unsigned int oom_kills;
	unsigned int stops;
	unsigned int forks;
	unsigned int execs;
	unsigned int calms;
	uint64_t arrived[FLOWS];
	uint64_t reclaimed[FLOWS]; /* cells, from the dead */
};

extern struct storm_tally storm_tally;

/* After scene_begin(). The caller must have no other child that ends. */
void storm_begin(struct storm_plan plan);
/* Goes on for so many more kills, and then through a calm. */
void storm_rage(unsigned int kills);
/* Has every fate been met, each flow delivered, and a cell been reclaimed? */
bool storm_has_had_everything(void);
/* Returns 0 after the last. */
pid_t storm_resident(unsigned int index);
/* Ends every actor and object. The module's accounts must be as they were. */
void storm_end(void);
void storm_report(void);
/* For the parent of a case, which may have aborted. */
void storm_clean_up(void);

struct weir_usage storm_usage(void);
/* Waits until this user is charged for no more than in @before. */
void storm_await_usage(const struct weir_usage *before);

/* An actor's life: storm_life.c */

enum fate {
	FATE_NONE,
	FATE_KILL,
	FATE_STOP, /* and a kill, later */
	FATE_FORK, /* and a kill of each */
	FATE_EXEC,
	FATE_OOM,
};

struct life {
	unsigned int role;
	enum fate fate;
	uint64_t seed;
	int64_t pace_ns;
};

/* For child_start(), with a struct life. */
int life_run(void *life);
/* The actor's fate may begin at any of these calls, and strikes soon after. */
void life_tempt_fate(void);
uint32_t life_random(uint32_t limit);
/* Waits until the actor may send, and then for its pace. */
void life_begin_sending(enum flow flow);

/* The objects, and what actors do with them: storm_stage.c and storm_roles.c */

#define STORM_ROLES 10
#define STORM_CELLS 8

/* Upstream comes first. */
enum prop {
	PROP_QUEUE,
	PROP_BOUND,
	PROP_TOPIC,
	PROP_FIRST_SUBSCRIPTION,
	PROP_SECOND_SUBSCRIPTION,
	PROP_DRAINED,
	PROPS
};

/* Actors inherit these. Of each pair, the second is not mapped. */
struct stage {
	struct weir_queue *queues[PROPS][2];
	struct weir_pool *pools[2];
	struct weir_executor *executors[2];
	int log;
};

extern struct stage stage;
extern const struct weir_handler role_handlers[];

void stage_build(void);
/* Once nobody sends: is every cell of every object free? */
bool stage_is_empty(void);
void stage_describe(void);
/* In a calm. Checks the drain's file, the ledger, and weir's counters by that. */
void stage_audit(struct storm_tally *tally);
void stage_strike(void);

void role_play(unsigned int role) __attribute__((noreturn));

#endif /* WEIR_SELFTESTS_STORM_H */
