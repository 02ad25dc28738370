// SPDX-License-Identifier: MIT
/*
 * Runs the rows of one section. Each run is a process of its own, so that
 * contenders share no heap, threads or libraries, and may be in any language.
 */
#include <fcntl.h>
#include <libgen.h>
#include <math.h>
#include <regex.h>
#include <sched.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include "report.h"
#include "util.h"

#define MAX_CONTENDERS 16
#define MAX_RUNS 1000
#define MAX_WORDS 32
#define TIME_LIMIT_SECONDS 60

/* "ROW: CONTENDER", for whatever goes wrong with it. */
static char running[64];

static void time_is_up(int signal)
{
	static const char message[] = " hung\n";

	(void)!write(STDERR_FILENO, running, strlen(running));
	(void)!write(STDERR_FILENO, message, sizeof(message) - 1);
	_exit(1);
}

static pid_t start(const struct row *row, const struct contender *contender,
		   int out)
{
	const char *argv[MAX_WORDS + 1] = {};
	char command[256];

	snprintf(command, sizeof(command), "%s %s %s", contender->program,
		 row->arguments, contender->variant ?: "");
	for (int i = 0; i < MAX_WORDS; i++)
		argv[i] = strtok(i ? NULL : command, " ");
	return spawn(argv, -1, out);
}

/* The runs of one contender. */
struct series {
	double figures[FIGURES][MAX_RUNS];
	char note[80];
};

static void read_figures(int fd, struct series *series, unsigned int run)
{
	char line[256] = "", *next = line;

	must(read(fd, line, sizeof(line) - 1), "read");
	for (int i = 0; i < FIGURES; i++) {
		const char *text = next;
		double figure = strtod(text, &next);

		if (next == line)
			errx(1, "%s printed no figure", running);
		series->figures[i][run] = next == text ? NAN : figure;
	}
	next += strspn(next, " ");
	snprintf(series->note, sizeof(series->note), "%.*s",
		 (int)strcspn(next, "\n"), next);
}

static pid_t start_neighbour(void)
{
	pid_t pid = fork_child();

	while (!pid)
		;
	return pid;
}

static void run_once(const struct row *row, const struct contender *contender,
		     struct series *series, unsigned int run)
{
	pid_t neighbour = row->setting == BUSY_NEIGHBOUR ? start_neighbour() :
							   0;
	int output[2];
	pid_t pid;

	snprintf(running, sizeof(running), "%s: %s", row->name,
		 contender->name);
	must(pipe2(output, O_CLOEXEC), "pipe");
	alarm(TIME_LIMIT_SECONDS);
	pid = start(row, contender, output[1]);
	close(output[1]);
	expect_success(pid, running);
	if (neighbour)
		kill(neighbour, SIGKILL);
	/* Its workers are ours now, and must not die in the next run's time. */
	while (wait(NULL) > 0)
		;
	alarm(0);

	read_figures(output[0], series, run);
	close(output[0]);
}

static void run_all(const struct row *row, struct series *series,
		    unsigned int count, unsigned int runs)
{
	cpu_set_t all, one = {};

	must(sched_getaffinity(0, sizeof(all), &all), "sched_getaffinity");
	CPU_SET(sched_getcpu(), &one);
	if (row->setting == ONE_CORE)
		must(sched_setaffinity(0, sizeof(one), &one),
		     "sched_setaffinity");
	/* Taking turns spreads the machine's slow spells over all of them. */
	for (unsigned int run = 0; run < runs; run++)
		for (unsigned int i = 0; i < count; i++)
			run_once(row, contender_at(row, i), &series[i], run);
	must(sched_setaffinity(0, sizeof(all), &all), "sched_setaffinity");
}

static void run_row(struct report *report, const struct row *row)
{
	static struct series series[MAX_CONTENDERS];
	static const struct row *before;
	struct result results[MAX_CONTENDERS];
	unsigned int runs = runs_of(row, report->runs), count = 0;

	while (count < MAX_CONTENDERS && contender_at(row, count)->name)
		count++;
	if (row->figure == MAIN_FIGURE || before != row - 1 ||
	    strcmp(before->arguments, row->arguments))
		run_all(row, series, count, runs);
	before = row;
	for (unsigned int i = 0; i < count; i++) {
		double *figures = series[i].figures[row->figure];

		results[i].median = median(figures, runs);
		results[i].min = figures[0];
		results[i].max = figures[runs - 1];
		results[i].cpu = median(series[i].figures[CPU_FIGURE], runs);
		results[i].note = series[i].note;
	}
	report_row(report, row, results, count);
}

static const struct row *find_section(const char *name)
{
	if (!strcmp(name, "guest"))
		return guest_rows;
	if (!strcmp(name, "native"))
		return native_rows;
	errx(2, "no section '%s'; use guest or native", name);
}

/* The first row from @row on whose name matches, or NULL. */
static const struct row *next_match(const struct row *row, const regex_t *names)
{
	while (row->name && regexec(names, row->name, 0, NULL, 0))
		row++;
	return row->name ? row : NULL;
}

int main(int argc, char **argv)
{
	struct report report = {};
	const struct row *row;
	regex_t names;

	if (argc != 4 && argc != 6)
		errx(2, "takes SECTION REGEX RUNS [TSV MACHINE]");
	report.section = argv[1];
	if (regcomp(&names, argv[2], REG_EXTENDED | REG_NOSUB))
		errx(2, "'%s' is not a regular expression", argv[2]);
	report.runs = parse_count(argv[3], MAX_RUNS);
	row = find_section(report.section);

	/* With nowhere to report to, only list the rows. */
	if (argc == 4) {
		for (; (row = next_match(row, &names)); row++)
			puts(row->name);
		return 0;
	}

	report.machine = argv[5];
	report_begin(&report, argv[4]);
	must(chdir(dirname(argv[0])), "chdir");
	must(prctl(PR_SET_CHILD_SUBREAPER, 1), "prctl");
	signal(SIGALRM, time_is_up);
	for (; (row = next_match(row, &names)); row++)
		run_row(&report, row);
	report_end(&report);
	return 0;
}
