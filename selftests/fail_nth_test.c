// SPDX-License-Identifier: GPL-2.0-only
/*
 * Fails each allocation and user copy of each command in turn. It needs a kernel
 * with fault injection, as the debug one is.
 */
#include "trial_fixture.h"

#define DEBUGFS "/sys/kernel/debug/"

/* A workqueue or a device has hundreds, nearly all in the kernel's own code. */
#define STEPS_IN_SHORT_FORM 16

static int fail_nth;
static unsigned int refused, absorbed;

/* With no probability set, these change nothing for other tasks. */
static void make_all_eligible(void)
{
	static const char *const settings[] = {
		DEBUGFS "failslab/ignore-gfp-wait",
		DEBUGFS "failslab/verbose",
		DEBUGFS "fail_page_alloc/ignore-gfp-wait",
		DEBUGFS "fail_page_alloc/ignore-gfp-highmem",
		DEBUGFS "fail_page_alloc/min-order",
		DEBUGFS "fail_page_alloc/verbose",
		DEBUGFS "fail_usercopy/verbose",
	};

	for (size_t i = 0; i < ARRAY_SIZE(settings); i++)
		scene_write_file(settings[i], "0");
	fail_nth = open("/proc/thread-self/fail-nth", O_RDWR);
	CHECK(fail_nth >= 0);
}

/* Returns whether the call got as far as its @nth chance to fail. 0 is none. */
static bool call_failing(unsigned int nth, long *result)
{
	char text[16];
	int len = sprintf(text, "%u", nth);
	bool reached;

	trial_refill();
	CHECK_EQ(len, pwrite(fail_nth, text, len, 0));
	*result = trial_call();
	/* If it did not, the failure may now hit one of these two. */
	reached = pread(fail_nth, text, 1, 0) == 1 && text[0] == '0';
	CHECK(pwrite(fail_nth, "0", 1, 0) == 1 || errno == EFAULT);
	return nth && reached;
}

static void expect_refusal(const struct outcome *usual, long result,
			   const char *fault)
{
	if (result != -ENOMEM && result != -EFAULT &&
	    !(result == -EAGAIN && shot.trial->flags & GROWS))
		FAIL("%s by way %d gave %ld after %s", shot.trial->name,
		     shot.way, result, fault);
	expect_trace(usual->before, fault);
	refused++;
}

/*
 * A call that fails may keep memory for its next try, which then has fewer chances
 * to fail. So the long form begins afresh each time, and misses none.
 */
static void fail_each_step(const struct trial *trial, enum way way)
{
	bool afresh = usual_or_torture(false, true), reached = true;
	struct outcome usual;
	long result = 0;

	/* Memory that goes bad after it was checked does cost the oldest message. */
	if (trial->flags & EVICTS)
		return;
	rehearse(trial, way, &usual);
	for (unsigned int nth = 1; reached; nth++) {
		char fault[32];

		sprintf(fault, "failure %u", nth);
		if (trial_succeeded(result))
			trial_prepare(trial, way);
		reached = call_failing(afresh || nth <= STEPS_IN_SHORT_FORM ?
					       nth :
					       0,
				       &result);
		if (reached && !trial_succeeded(result)) {
			expect_refusal(&usual, result, fault);
			if (!afresh)
				continue;
			trial_refill();
			result = trial_call();
		} else {
			absorbed += reached;
		}
		expect_outcome(&usual, result, fault);
		trial_clear();
	}
}

TEST_F_TIMEOUT(each_command, completes_or_leaves_no_trace, 3600)
{
	unsigned int count;

	make_all_eligible();
	count = run_trials(fail_each_step, 0, usual_or_torture(11, 1),
			   &self->current);
	TH_LOG("%u calls: %u failures were reported, and %u were overcome",
	       count, refused, absorbed);
	ASSERT_GT(refused, 0);
}

TEST_HARNESS_MAIN
