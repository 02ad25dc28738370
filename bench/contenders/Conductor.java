// SPDX-License-Identifier: MIT

import com.sun.management.OperatingSystemMXBean;
import java.lang.management.ManagementFactory;
import java.util.concurrent.Phaser;
import java.util.concurrent.locks.LockSupport;
import java.util.function.LongSupplier;

/** The workers and phases of conductor.c, for the contenders in Java. */
abstract class Conductor {
	private static final long RUN_NANOS = 200_000_000;
	/** Several, so that the compiler also sees the loops being left. */
	private static final int WARM_UP_PHASES = 5;

	private static final Phaser phase = new Phaser(1);
	private static volatile boolean stop;
	/** Processor time for each unit of the last measure(). */
	static double cpuMicros;

	interface Step {
		void run() throws Exception;
	}

	static void fail(String reason) {
		System.err.println("java: " + reason);
		System.exit(1);
	}

	static void repeat(Step step) {
		new Thread(() -> {
			try {
				for (;;)
					step.run();
			} catch (Exception | LinkageError e) {
				fail(e.toString());
			}
		}).start();
	}

	static void repeatInPhases(Step step) {
		phase.register();
		repeat(() -> {
			phase.arriveAndAwaitAdvance();
			while (!stop)
				step.run();
			phase.arriveAndAwaitAdvance();
		});
	}

	private static long runPhase(LongSupplier done) {
		stop = false;
		phase.arriveAndAwaitAdvance();
		LockSupport.parkNanos(RUN_NANOS);
		stop = true;
		phase.arriveAndAwaitAdvance();
		return done.getAsLong();
	}

	/** Millions a second. After each phase, done gives the count so far. */
	static double measure(LongSupplier done) {
		var system = ManagementFactory.getPlatformMXBean(OperatingSystemMXBean.class);
		long warmUp = 0;

		for (int i = 0; i < WARM_UP_PHASES; i++)
			warmUp = runPhase(done);

		long cpu = system.getProcessCpuTime();
		long start = System.nanoTime();
		double count = runPhase(done) - warmUp;
		double micros = (System.nanoTime() - start) / 1e3;

		cpuMicros = (system.getProcessCpuTime() - cpu) / 1e3 / count;
		return count / micros;
	}
}
