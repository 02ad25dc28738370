// SPDX-License-Identifier: MIT

import java.util.concurrent.Future;
import java.util.concurrent.ScheduledThreadPoolExecutor;
import java.util.concurrent.TimeUnit;

/** The loop of pending.c, on a ScheduledThreadPoolExecutor. */
public final class JavaPending extends Conductor {
	private static final int HOUR_MILLIS = 3_600_000;
	private static final Runnable NEVER_RUNS = () -> fail("a task ran an hour early");

	private static final ScheduledThreadPoolExecutor scheduler =
		new ScheduledThreadPoolExecutor(1);
	private static long seed = 1;
	private static long done;

	private static int randomBelow(int limit) {
		seed = seed * 6364136223846793005L + 1442695040888963407L;
		return (int)((seed >>> 33) * limit >>> 31);
	}

	private static Future<?> schedule() {
		return scheduler.schedule(NEVER_RUNS, HOUR_MILLIS + randomBelow(HOUR_MILLIS),
					  TimeUnit.MILLISECONDS);
	}

	public static void main(String[] args) {
		Future<?>[] jobs = new Future<?>[Integer.parseInt(args[0])];

		// Otherwise cancelled tasks stay until they are due, and fill the heap.
		scheduler.setRemoveOnCancelPolicy(true);
		for (int i = 0; i < jobs.length; i++)
			jobs[i] = schedule();
		repeatInPhases(() -> {
			int index = randomBelow(jobs.length);

			if (!jobs[index].cancel(false))
				fail("a task could not be cancelled");
			jobs[index] = schedule();
			done++;
		});
		System.out.println(measure(() -> done));
		System.exit(0);
	}
}
