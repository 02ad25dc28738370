// SPDX-License-Identifier: MIT
#include <math.h>

#include "report.h"
#include "util.h"

#define COLUMNS "%-16s %-12s %8s %-7s %17s %7s %7s %9s %-3s %s"
#define TSV_NAMES "section\tmachine\truns\trow\tcontender\tunit\t"
#define TSV_FIGURES "median\tmin\tmax\tcpu_us\tratio\ttarget\tmet\tnote\n"

/* Empty wherever it does not apply. */
struct verdict {
	char ratio[16];
	char target[48];
	const char *met;
};

/* Three significant digits or more, and no exponent. */
static int decimals(double figure)
{
	return figure > 0 && figure < 100 ? 2 - (int)floor(log10(figure)) : 0;
}

static void print_line(const char *row, const char *contender,
		       const char *median, const char *unit, const char *spread,
		       const char *cpu, const struct verdict *verdict,
		       const char *note)
{
	char line[256];
	size_t len;

	snprintf(line, sizeof(line), COLUMNS, row, contender, median, unit,
		 spread, cpu, verdict->ratio, verdict->target, verdict->met,
		 note);
	for (len = strlen(line); line[len - 1] == ' ';)
		len--;
	printf("%.*s\n", (int)len, line);
	fflush(stdout);
}

void report_begin(struct report *report, const char *tsv_path)
{
	report->tsv = fopen(tsv_path, "ae");
	if (!report->tsv)
		err(1, "%s", tsv_path);
	if (!ftell(report->tsv))
		fputs(TSV_NAMES TSV_FIGURES, report->tsv);

	printf("\nSection %s (%s), runs: %u.\n", report->section,
	       report->machine, report->runs);
	puts("Ratio: how many times better weir is than its best peer.");
	puts("CPU: microseconds of processor time for each message.\n");
	print_line("row", "contender", "median", "unit", "min-max", "cpu",
		   &(struct verdict){ "ratio", "target", "met" }, "");
}

static double ratio_to_best(const struct row *row, const struct result *results,
			    unsigned int count)
{
	double weir = results[0].median, ratio = NAN;

	/* fmin() passes over the peers that could not run. */
	for (unsigned int i = 1; i < count; i++) {
		if (contender_at(row, i)->unranked)
			continue;
		ratio = fmin(ratio, row->unit->less_is_better ?
					    results[i].median / weir :
					    weir / results[i].median);
	}
	return ratio;
}

static struct verdict judge(struct report *report, const struct row *row,
			    const struct result *results, unsigned int count)
{
	bool has_peers = count > 1, met;
	double target = has_peers ? row->target ?: USUAL_TARGET : row->target;
	double figure = has_peers ? ratio_to_best(row, results, count) :
				    results[0].median;
	struct verdict verdict = { .met = "" };

	if (isnan(figure))
		return verdict;
	if (has_peers)
		snprintf(verdict.ratio, sizeof(verdict.ratio), "%.2f", figure);

	snprintf(verdict.target, sizeof(verdict.target), "%s%.4g",
		 has_peers ? ">=" : "<=", target);
	met = has_peers ? figure >= target : figure <= target;
	if (row->enough) {
		snprintf(verdict.target, sizeof(verdict.target),
			 ">=%g or %g %s", target, row->enough, row->unit->name);
		met |= results[0].median >= row->enough;
	}
	verdict.met = met ? "yes" : "NO";
	report->targets++;
	report->met += met;
	return verdict;
}

void report_row(struct report *report, const struct row *row,
		const struct result *results, unsigned int count)
{
	struct verdict verdict = judge(report, row, results, count);

	for (unsigned int i = 0; i < count; i++) {
		const char *name = contender_at(row, i)->name;
		const struct result *result = &results[i];
		char median[32] = "skipped", spread[64] = "", cpu[32] = "";
		const char *note = contender_at(row, i)->unranked ?
					   "not in the ratio" :
					   result->note;
		int places = decimals(result->median);

		if (!isnan(result->median)) {
			snprintf(median, sizeof(median), "%.*f", places,
				 result->median);
			snprintf(spread, sizeof(spread), "%.*f-%.*f", places,
				 result->min, places, result->max);
		}
		if (!isnan(result->cpu))
			snprintf(cpu, sizeof(cpu), "%.*f",
				 decimals(result->cpu), result->cpu);
		print_line(i ? "" : row->name, name, median, row->unit->name,
			   spread, cpu, &verdict, note);
		fprintf(report->tsv,
			"%s\t%s\t%u\t%s\t%s\t%s\t%g\t%g\t%g\t%s\t%s\t%s\t%s\t%s\n",
			report->section, report->machine,
			runs_of(row, report->runs), row->name, name,
			row->unit->name, result->median, result->min,
			result->max, cpu, verdict.ratio, verdict.target,
			verdict.met, note);
		verdict = (struct verdict){ .met = "" };
	}
	must(fflush(report->tsv), "writing the results");
}

void report_end(struct report *report)
{
	printf("\nSection %s (%s): %u of %u targets met.\n", report->section,
	       report->machine, report->met, report->targets);
	must(fclose(report->tsv), "writing the results");
}
