// SPDX-License-Identifier: MIT
/* The syntax of cron expressions: crontab's with five fields, Spring's with six. */
#include "cron.h"

#define BLANKS " \t\r\n"
#define NAME_LEN 3
#define LATE_SUNDAY 7

static const struct field {
	const char *noun;
	int least;
	int most;
	const char *names; /* from @least on */
	const char *values;
} fields[WEIR_CRON_FIELDS] = {
	{ "second", 0, 59, "", "a value must be from 0 to 59" },
	{ "minute", 0, 59, "", "a value must be from 0 to 59" },
	{ "hour", 0, 23, "", "a value must be from 0 to 23" },
	{ "day-of-month", 1, 31, "", "a value must be from 1 to 31" },
	{ "month", 1, 12, "JANFEBMARAPRMAYJUNJULAUGSEPOCTNOVDEC",
	  "a value must be from 1 to 12, or JAN to DEC" },
	{ "day-of-week", 0, LATE_SUNDAY, "SUNMONTUEWEDTHUFRISAT",
	  "a value must be from 0 to 7, or SUN to SAT" },
};

static const struct {
	const char *name;
	const char *expression;
} macros[] = {
	{ "@YEARLY", "0 0 1 1 *" },  { "@ANNUALLY", "0 0 1 1 *" },
	{ "@MONTHLY", "0 0 1 * *" }, { "@WEEKLY", "0 0 * * 0" },
	{ "@DAILY", "0 0 * * *" },   { "@MIDNIGHT", "0 0 * * *" },
	{ "@HOURLY", "0 * * * *" },
};

struct parser {
	struct weir_cron *cron;
	bool spring;
	enum weir_cron_field field;
	const char *at; /* in a copy that is in capitals */
	bool open_ended; /* the field has a range that runs to its end */
};

static bool scan_value(struct parser *p, int *value)
{
	const struct field *field = &fields[p->field];

	for (const char *name = field->names; *name; name += NAME_LEN) {
		if (!strncmp(p->at, name, NAME_LEN)) {
			p->at += NAME_LEN;
			*value =
				field->least + (name - field->names) / NAME_LEN;
			return true;
		}
	}
	return weir_scan_number(&p->at, field->least, field->most, value);
}

/* These return what is wrong with the field, or NULL. */

static const char *read_steps(struct parser *p, int first, int last)
{
	int step = 1;

	if (weir_skip_char(&p->at, '/') &&
	    !weir_scan_number(&p->at, 1, 9999, &step))
		return "a step must be from 1 to 9999";
	for (int value = first; value <= last; value += step)
		p->cron->sets[p->field] |=
			1ULL
			<< (p->field == WEIR_CRON_WEEKDAY ? value % 7 : value);
	return NULL;
}

static const char *read_star(struct parser *p)
{
	const struct field *field = &fields[p->field];

	p->open_ended = true;
	/* Spring's week begins on Monday, which shows in a step. */
	return read_steps(p,
			  p->spring && p->field == WEIR_CRON_WEEKDAY ?
				  WEIR_MONDAY :
				  field->least,
			  field->most);
}

static const char *read_range(struct parser *p, int first)
{
	int last = first;

	if (*p->at == '/') {
		p->open_ended = true;
		last = fields[p->field].most;
	} else if (weir_skip_char(&p->at, '-') && !scan_value(p, &last)) {
		return fields[p->field].values;
	}
	/* Sunday can stand at either end of the week. */
	if (p->field == WEIR_CRON_WEEKDAY && first > last) {
		if (first == LATE_SUNDAY)
			first = WEIR_SUNDAY;
		else if (last == WEIR_SUNDAY)
			last = LATE_SUNDAY;
	}
	if (first > last)
		return "a range must not run backwards";
	return read_steps(p, first, last);
}

/* After the L of L, L-n or LW. */
static const char *read_last_day(struct parser *p)
{
	int before = 0;

	if (weir_skip_char(&p->at, 'W')) {
		p->cron->last_workday = true;
		return NULL;
	}
	if (weir_skip_char(&p->at, '-') &&
	    !weir_scan_number(&p->at, 1, 30, &before))
		return "the n of L-n must be from 1 to 30";
	p->cron->before_last |= BIT(before);
	return NULL;
}

/* After the # of d#n. */
static const char *read_nth_weekday(struct parser *p, int weekday)
{
	int nth;

	if (!weir_scan_number(&p->at, 1, 5, &nth))
		return "the n of d#n must be from 1 to 5";
	p->cron->nth_weekdays[nth - 1] |= BIT(weekday);
	return NULL;
}

/* Skips one of Spring's marks, where it belongs. */
static bool skip_mark(struct parser *p, enum weir_cron_field field, char mark)
{
	return p->spring && p->field == field && weir_skip_char(&p->at, mark);
}

static const char *read_item(struct parser *p)
{
	int value;

	if (weir_skip_char(&p->at, '*') || skip_mark(p, WEIR_CRON_DAY, '?') ||
	    skip_mark(p, WEIR_CRON_WEEKDAY, '?'))
		return read_star(p);
	if (skip_mark(p, WEIR_CRON_DAY, 'L'))
		return read_last_day(p);
	if (!scan_value(p, &value))
		return fields[p->field].values;

	if (skip_mark(p, WEIR_CRON_DAY, 'W'))
		p->cron->nearest_workday |= BIT(value);
	else if (skip_mark(p, WEIR_CRON_WEEKDAY, 'L'))
		p->cron->last_weekdays |= BIT(value % 7);
	else if (skip_mark(p, WEIR_CRON_WEEKDAY, '#'))
		return read_nth_weekday(p, value % 7);
	else
		return read_range(p, value);
	return NULL;
}

static const char *read_field(struct parser *p)
{
	const char *fault;

	p->open_ended = false;
	do {
		fault = read_item(p);
	} while (!fault && weir_skip_char(&p->at, ','));

	if (*p->at && strchr("?LW#", *p->at) && !p->spring &&
	    (p->field == WEIR_CRON_DAY || p->field == WEIR_CRON_WEEKDAY))
		return "?, L, W and # need six fields, with the seconds first";
	if (!fault && *p->at)
		return "it is not a list of values, ranges and steps";
	return fault;
}

static bool is_wildcard(const struct parser *p)
{
	return p->open_ended ||
	       p->cron->sets[p->field] == (2ULL << fields[p->field].most) - 1;
}

static int read_macro(const char *word, const char *typed,
		      struct weir_cron *cron)
{
	for (size_t i = 0; i < ARRAY_SIZE(macros); i++) {
		if (!strcmp(word, macros[i].name))
			return weir_cron_read(macros[i].expression, cron);
	}
	return weir_fail(
		-EINVAL,
		"'%.64s' is not @yearly, @annually, @monthly, @weekly, @daily, @midnight or @hourly",
		typed);
}

/* Returns how many words @text has, and keeps the first few, in capitals. */
static int split(char *text, char *words[WEIR_CRON_FIELDS])
{
	char *word, *rest;
	int count = 0;

	/* Not toupper(), which follows the locale. */
	for (char *c = text; *c; c++) {
		if (*c >= 'a' && *c <= 'z')
			*c += 'A' - 'a';
	}
	for (; (word = strtok_r(text, BLANKS, &rest)); text = NULL, count++) {
		if (count < WEIR_CRON_FIELDS)
			words[count] = word;
	}
	return count;
}

int weir_cron_read(const char *expression, struct weir_cron *cron)
{
	char text[WEIR_CRON_MAX + 1], *words[WEIR_CRON_FIELDS];
	struct parser p = { .cron = cron };
	int count;

	if (!memccpy(text, expression, 0, sizeof(text)))
		return weir_fail(-EINVAL,
				 "a cron expression has at most %d bytes",
				 WEIR_CRON_MAX);
	count = split(text, words);
	if (count == 1 && *words[0] == '@')
		return read_macro(words[0], expression, cron);
	if (count != WEIR_CRON_FIELDS && count != WEIR_CRON_FIELDS - 1)
		return weir_fail(
			-EINVAL,
			"a cron expression has five fields, or six with the seconds first, and this has %d",
			count);

	p.spring = count == WEIR_CRON_FIELDS;
	*cron = (struct weir_cron){
		.sets[WEIR_CRON_SECOND] = p.spring ? 0 : BIT(0),
		.either_day = !p.spring && *words[2] != '*' && *words[4] != '*',
		.fixed_time = true,
	};
	for (int i = 0; i < count; i++) {
		const char *fault;

		p.field = i + !p.spring;
		p.at = words[i];
		fault = read_field(&p);
		if (fault)
			return weir_fail(-EINVAL, "bad %s field '%.*s': %s",
					 fields[p.field].noun,
					 (int)strnlen(words[i], 64),
					 expression + (words[i] - text), fault);
		if ((p.field == WEIR_CRON_MINUTE ||
		     p.field == WEIR_CRON_HOUR) &&
		    is_wildcard(&p))
			cron->fixed_time = false;
	}
	return 0;
}
