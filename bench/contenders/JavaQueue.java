// SPDX-License-Identifier: MIT

import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.ArrayBlockingQueue;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.atomic.AtomicLongArray;
import java.util.concurrent.locks.LockSupport;

/**
 * ArrayBlockingQueue, with the arguments and figures of conductor.c
 * and the messages of payload.h.
 */
public final class JavaQueue extends Conductor {
	private static final int SLOTS = 1024;
	private static final int WORDS = 8;
	private static final int MAX_SENDERS = 32;

	private static final List<Tally> sent = new ArrayList<>();
	private static final List<Tally> received = new ArrayList<>();

	/** Written by one thread, and padded against false sharing. */
	private static final class Tally {
		static final int COUNT = 16;
		static final int DIGEST = 17;
		static final int LATEST = 18;

		final AtomicLongArray cells = new AtomicLongArray(64);

		Tally(List<Tally> side) {
			side.add(this);
		}

		long add(long stamp) {
			long hash = stamp * 0x9e3779b97f4a7c15L;

			hash ^= hash >>> 32;
			cells.setPlain(DIGEST, cells.getPlain(DIGEST) + hash);
			// Pairs with the read in total().
			cells.setRelease(COUNT, cells.getPlain(COUNT) + 1);
			return hash;
		}

		/** A new array costs a pointer's bump, and is never in use. */
		long[] fill(int sender) {
			long sequence = cells.getPlain(COUNT) + 1;
			long stamp = sequence * MAX_SENDERS + sender;
			long hash = add(stamp);
			long[] words = new long[WORDS];

			words[0] = stamp;
			for (int i = 1; i < WORDS; i++)
				words[i] = hash + i;
			return words;
		}

		void check(long[] words) {
			long stamp = words[0];
			int latest = LATEST + (int)(stamp & (MAX_SENDERS - 1));
			long hash = add(stamp);
			long damage = 0;

			for (int i = 1; i < WORDS; i++)
				damage |= words[i] ^ (hash + i);
			if (damage != 0 || stamp <= cells.getPlain(latest))
				fail("a message is damaged or out of order");
			cells.setPlain(latest, stamp);
		}
	}

	private static void startStream(BlockingQueue<long[]> queue,
					int senders, int receivers) {
		for (int i = 0; i < senders; i++) {
			Tally out = new Tally(sent);
			int index = i;

			repeatInPhases(() -> queue.put(out.fill(index)));
		}
		for (int i = 0; i < receivers; i++) {
			Tally in = new Tally(received);

			repeat(() -> in.check(queue.take()));
		}
	}

	private static int option(String[] args, String name, int usual) {
		for (String word : args)
			if (word.startsWith(name))
				return Integer.parseInt(word.substring(name.length()));
		return usual;
	}

	private static void startEcho(BlockingQueue<long[]> requests,
				      BlockingQueue<long[]> replies) {
		Tally out = new Tally(sent);
		Tally in = new Tally(received);

		repeatInPhases(() -> {
			requests.put(out.fill(0));
			in.check(replies.take());
		});
		repeat(() -> replies.put(requests.take()));
	}

	private static long total(List<Tally> side, int cell) {
		long sum = 0;

		for (Tally tally : side)
			sum += tally.cells.get(cell);
		return sum;
	}

	/** Returns how many messages have arrived since the start. */
	private static long drain() {
		while (total(received, Tally.COUNT) < total(sent, Tally.COUNT))
			LockSupport.parkNanos(200_000);
		if (total(received, Tally.DIGEST) != total(sent, Tally.DIGEST))
			fail("a message was doubled or invented");
		return total(sent, Tally.COUNT);
	}

	public static void main(String[] args) {
		if (args.length < 3 || Integer.parseInt(args[2]) != WORDS * 8)
			fail("takes stream|round-trip PAIRS 64 [OPTION...] [fair]");

		boolean roundTrip = args[0].equals("round-trip");
		boolean fair = args[args.length - 1].equals("fair");
		int senders = Integer.parseInt(args[1]);
		int slots = option(args, "slots=", SLOTS);
		var queue = new ArrayBlockingQueue<long[]>(slots, fair);

		if (roundTrip)
			startEcho(queue, new ArrayBlockingQueue<>(slots, fair));
		else
			startStream(queue, senders,
				    option(args, "receivers=", senders));

		double rate = measure(JavaQueue::drain);

		System.out.println((roundTrip ? 1 / rate : rate) + " " + cpuMicros);
		System.exit(0);
	}
}
