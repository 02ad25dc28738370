// SPDX-License-Identifier: MIT

import com.zaxxer.hikari.HikariConfig;
import com.zaxxer.hikari.HikariDataSource;
import java.lang.reflect.InvocationHandler;
import java.lang.reflect.Method;
import java.lang.reflect.Proxy;
import java.sql.Connection;
import java.util.concurrent.ArrayBlockingQueue;
import java.util.concurrent.atomic.AtomicLongArray;
import javax.sql.DataSource;
import org.apache.commons.pool2.BasePooledObjectFactory;
import org.apache.commons.pool2.PooledObject;
import org.apache.commons.pool2.impl.DefaultPooledObject;
import org.apache.commons.pool2.impl.GenericObjectPool;
import org.apache.commons.pool2.impl.GenericObjectPoolConfig;

/** Java's pools, with the arguments of conductor.c and the check of loans.h. */
public final class JavaPool extends Conductor {
	/** Longs in 128 bytes, against false sharing. */
	private static final int PADDING = 16;

	private interface Pool {
		/** Borrows an object, uses it and returns it. */
		void lend(long borrower) throws Exception;
	}

	/** As a handler, it is also a database connection that does nothing. */
	private static final class Item implements InvocationHandler {
		final AtomicLongArray user = new AtomicLongArray(2 * PADDING);

		void pass(long from, long to) {
			if (user.getOpaque(PADDING) != from)
				fail("an object was lent twice");
			user.setOpaque(PADDING, to);
		}

		void use(long borrower) {
			pass(0, borrower);
			pass(borrower, 0);
		}

		@Override
		public Object invoke(Object proxy, Method method, Object[] args) {
			Class<?> type = method.getReturnType();

			if (type == boolean.class)
				return method.getName().equals("isValid") ||
				       method.getName().equals("getAutoCommit");
			if (type == int.class)
				return 0;
			return type == Connection.class ? stub(type) : null;
		}
	}

	private static <T> T stub(Class<T> type) {
		return type.cast(Proxy.newProxyInstance(
			JavaPool.class.getClassLoader(), new Class<?>[] { type },
			new Item()));
	}

	private static Pool fairQueue(int objects) {
		var queue = new ArrayBlockingQueue<Item>(objects, true);

		for (int i = 0; i < objects; i++)
			queue.add(new Item());
		return borrower -> {
			Item item = queue.take();

			item.use(borrower);
			queue.put(item);
		};
	}

	private static final class Factory extends BasePooledObjectFactory<Item> {
		@Override
		public Item create() {
			return new Item();
		}

		@Override
		public PooledObject<Item> wrap(Item item) {
			return new DefaultPooledObject<>(item);
		}
	}

	private static Pool commons(int objects) {
		var config = new GenericObjectPoolConfig<Item>();

		config.setMaxTotal(objects);
		config.setMaxIdle(objects);
		config.setFairness(true);
		config.setJmxEnabled(false);

		var pool = new GenericObjectPool<>(new Factory(), config);

		return borrower -> {
			Item item = pool.borrowObject();

			item.use(borrower);
			pool.returnObject(item);
		};
	}

	private static Pool hikari(int objects) {
		var config = new HikariConfig();

		config.setDataSource(stub(DataSource.class));
		config.setMaximumPoolSize(objects);

		var pool = new HikariDataSource(config);

		return borrower -> {
			try (Connection loan = pool.getConnection()) {
				Object stub = loan.unwrap(Connection.class);

				((Item)Proxy.getInvocationHandler(stub)).use(borrower);
			}
		};
	}

	private static long total(long[] loans) {
		long sum = 0;

		for (int i = 0; i < loans.length; i += PADDING)
			sum += loans[i];
		return sum;
	}

	public static void main(String[] args) {
		if (args.length != 4 || !args[3].matches("queue|commons|hikari"))
			fail("takes borrow THREADS OBJECTS queue|commons|hikari");

		int threads = Integer.parseInt(args[1]);
		int objects = Integer.parseInt(args[2]);
		long[] loans = new long[(threads + 2) * PADDING];
		Pool pool = args[3].equals("queue")   ? fairQueue(objects) :
			    args[3].equals("commons") ? commons(objects) :
							hikari(objects);

		for (int i = 1; i <= threads; i++) {
			int borrower = i;

			repeatInPhases(() -> {
				pool.lend(borrower);
				loans[borrower * PADDING]++;
			});
		}
		System.out.println(measure(() -> total(loans)));
		System.exit(0);
	}
}
