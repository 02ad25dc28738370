// SPDX-License-Identifier: GPL-2.0-only
import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.io.StringReader;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Properties;
import java.util.Random;

/**
 * Compares `weir config show` with java.util.Properties on seeded random files.
 * Takes the command, a scratch file, a seed and a count.
 */
public class PropertiesOracle {
	/* No brace, since Java has no placeholders. */
	static final String[] PIECES = {
		"a", "b", "key", "t", "n", "r", "f", "1", "$", "é", "€", "😀",
		" ", " ", "\t", "\f", "=", "=", ":", "#", "!", "\u001b", "\u0085", "\u00a0", "\u2028",
		"\n", "\n", "\n", "\r", "\r\n", "\\", "\\", "\\\\", "\\\n", "\\\r\n", "\\\r",
	};
	/* These are kept apart from a backslash before them, which could split a pair. */
	static final String[] ESCAPES = {
		"\\u0041", "\\u00e9", "\\u003D", "\\u000a", "\\u005c", "\\u00\\\n 20", "\\uD83D\\uDE00",
	};
	static final String[] BAD_ESCAPES = { "\\u12x", "\\uu0041", "\\u\n", "\\u+123" };

	static String pick(Random random, String[] from) {
		return from[random.nextInt(from.length)];
	}

	static String generate(Random random) {
		StringBuilder text = new StringBuilder();

		for (int left = random.nextInt(400); left > 0; left--) {
			int kind = random.nextInt(1500);

			if (kind == 0)
				text.append('x').append(pick(random, BAD_ESCAPES));
			else if (kind < 60)
				text.append('x').append(pick(random, ESCAPES));
			else
				text.append(pick(random, PIECES));
		}
		/* Java makes an empty key of a last line that is only a continuation. */
		if (text.toString().matches("(?s)(.*[\r\n])?[ \t\f]*\\\\[\r\n]?"))
			text.append('z');
		return text.toString();
	}

	/* Returns null for a text that Java refuses. */
	static Properties load(String text) throws IOException {
		Properties properties = new Properties();

		try {
			properties.load(new StringReader(text));
		} catch (IllegalArgumentException malformed) {
			return null;
		}
		return properties;
	}

	static boolean agrees(Properties wanted, int status, String shown) throws IOException {
		if (wanted == null)
			return status == 1 && shown.matches("weir: .*:\\d+: \\\\u needs .*\n");
		return status == 0 && wanted.equals(load(shown)) &&
			shown.lines().count() == wanted.size() &&
			shown.chars().allMatch(c -> c == '\n' || !Character.isISOControl(c));
	}

	public static void main(String[] args) throws IOException, InterruptedException {
		Random random = new Random(Long.parseLong(args[2]));
		int count = Integer.parseInt(args[3]), keys = 0, refused = 0;

		for (int i = 0; i < count; i++) {
			String text = generate(random);
			Properties wanted = load(text);

			Files.writeString(Path.of(args[1]), text);
			Process weir = new ProcessBuilder(args[0], "config", "show", args[1])
				.redirectErrorStream(true).start();
			String shown = new String(weir.getInputStream().readAllBytes(), UTF_8);

			if (!agrees(wanted, weir.waitFor(), shown)) {
				System.out.printf("file %d: Java has %s, and weir%n%s", i, wanted, shown);
				System.exit(1);
			}
			if (wanted == null)
				refused++;
			else
				keys += wanted.size();
		}
		System.out.printf("%d files, %d keys, %d files refused by both%n", count, keys, refused);
		System.exit(keys > count && refused > 0 ? 0 : 1);
	}
}
