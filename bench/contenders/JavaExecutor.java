// SPDX-License-Identifier: MIT

import java.util.concurrent.BlockingQueue;
import java.util.concurrent.Future;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.LinkedTransferQueue;
import java.util.concurrent.ThreadPoolExecutor;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicLongArray;
import java.util.concurrent.locks.LockSupport;

/** The loops of tasks.h, on a ThreadPoolExecutor. */
public final class JavaExecutor {
	private static final long WARM_UP_NANOS = 600_000_000, RUN_NANOS = 200_000_000;
	private static final long ROUND_NANOS = 15_000_000;
	private static final int MAX_WORKERS = 64, MAX_WINDOW = 1024, MAX_ROUND = 65536;
	/** A worker's count and digest have two cache lines to themselves. */
	private static final int STRIDE = 16;

	private static final AtomicLongArray tallies =
		new AtomicLongArray((MAX_WORKERS + 1) * STRIDE);
	private static final AtomicInteger started = new AtomicInteger();
	private static final Future<?>[] futures = new Future<?>[MAX_WINDOW];
	private static ThreadPoolExecutor executor;
	private static int window;
	private static long busyNanos, sent, sentDigest;

	private static final class Worker extends Thread {
		final int at = started.incrementAndGet() * STRIDE;

		Worker(Runnable loop) {
			super(loop);
		}
	}

	private static long resultOf(long number) {
		long hash = number * 0x9e3779b97f4a7c15L;

		return (hash ^ hash >>> 32) >>> 1;
	}

	private static long doTask(long busy, long number) {
		if (busy > 0) {
			long end = System.nanoTime() + busy;

			while (System.nanoTime() < end)
				;
		}
		return resultOf(number);
	}

	private static void tally(long result) {
		int at = ((Worker)Thread.currentThread()).at;

		tallies.setPlain(at + 1, tallies.getPlain(at + 1) + result);
		tallies.setRelease(at, tallies.getPlain(at) + 1);
	}

	private static void awaitTallies() {
		for (;;) {
			long count = 0, digest = 0;

			for (int i = started.get(); i > 0; i--) {
				count += tallies.getAcquire(i * STRIDE);
				digest += tallies.getOpaque(i * STRIDE + 1);
			}
			if (count == sent && digest == sentDigest)
				return;
			if (count >= sent)
				Conductor.fail("a task ran twice, or with the wrong number");
			LockSupport.parkNanos(20_000);
		}
	}

	private static void runWithoutFutures(long first, long end) {
		long busy = busyNanos, digest = 0;

		for (long next = first; next < end; next++) {
			long number = next;

			digest += resultOf(number);
			executor.execute(() -> tally(doTask(busy, number)));
		}
		sentDigest += digest;
		awaitTallies();
	}

	private static void runWithFutures(long first, long end) throws Exception {
		long busy = busyNanos, next = first;

		for (long oldest = first; oldest < end; oldest++) {
			while (next < end && next < oldest + window) {
				long number = next++;

				futures[(int)(number % MAX_WINDOW)] =
					executor.submit(() -> doTask(busy, number));
			}
			if ((Long)futures[(int)(oldest % MAX_WINDOW)].get() != resultOf(oldest))
				Conductor.fail("task " + oldest + " has the wrong result");
		}
	}

	/** Returns how long it took. */
	private static long runRound(int count) throws Exception {
		long start = System.nanoTime(), first = sent + 1;

		sent += count;
		if (window > 0)
			runWithFutures(first, first + count);
		else
			runWithoutFutures(first, first + count);
		return System.nanoTime() - start;
	}

	public static void main(String[] args) throws Exception {
		int workers = Integer.parseInt(args[0]), round = 64;
		BlockingQueue<Runnable> queue =
			args.length > 3 ? new LinkedTransferQueue<>() : new LinkedBlockingQueue<>();
		long elapsed = 0, count = 0;

		Thread.setDefaultUncaughtExceptionHandler((thread, e) -> Conductor.fail(e.toString()));
		window = args[1].equals("none") ? 0 : Integer.parseInt(args[1]);
		busyNanos = Long.parseLong(args[2]) * 1000;
		executor = new ThreadPoolExecutor(workers, workers, 0, TimeUnit.SECONDS, queue,
						  Worker::new);
		while (elapsed < WARM_UP_NANOS) {
			long took = runRound(round);

			if (took < ROUND_NANOS && round < MAX_ROUND)
				round *= 2;
			elapsed += took;
		}
		for (elapsed = 0; elapsed < RUN_NANOS; count += round)
			elapsed += runRound(round);

		double each = elapsed / 1e3 / count;

		System.out.println(window == 1 ? each : 1000 / each);
		System.exit(0);
	}
}
