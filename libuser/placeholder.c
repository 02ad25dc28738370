// SPDX-License-Identifier: MIT
/*
 * ${key} and ${key:default}. Each value is scanned once, and what is copied from
 * other values comes out of one budget, so no file can make the work explode.
 */
#include "properties.h"

/* A value that is being expanded, for the sake of @parent. */
struct frame {
	struct frame *parent;
	struct weir_entry *entry;
	const char *at;
	unsigned int deepest;
};

struct expander {
	struct weir_config *config;
	struct weir_text out; /* a stack of unfinished values and names */
	size_t budget;
	unsigned int depth;
};

enum part {
	VALUE,
	NAME,
	DEFAULT
};

#define fail(error, x, frame, ...)                                   \
	(weir_config_fail((x)->config, (frame)->entry->property.key, \
			  __VA_ARGS__),                              \
	 (error))

static int expand_entry(struct expander *x, struct frame *parent,
			struct weir_entry *entry);
static int expand_placeholder(struct expander *x, struct frame *frame,
			      bool wanted);

static int reach(struct expander *x, struct frame *frame, unsigned int depth)
{
	frame->deepest = max(frame->deepest, depth);
	if (depth <= WEIR_CONFIG_DEPTH_MAX)
		return 0;
	return fail(-ELOOP, x, frame,
		    "placeholders lead more than %d deep, or round a cycle",
		    WEIR_CONFIG_DEPTH_MAX);
}

/* Lists the keys from @first down to @frame. */
static void describe_path(char *to, size_t size, const struct frame *first,
			  const struct frame *frame)
{
	size_t len;

	if (frame != first)
		describe_path(to, size, first, frame->parent);
	len = strlen(to);
	snprintf(to + len, size - len, "%s (line %u) -> ",
		 weir_quote(frame->entry->property.key),
		 frame->entry->property.line);
}

static int check_cycle(struct expander *x, const struct frame *frame,
		       const struct weir_entry *entry)
{
	const struct frame *first = frame;
	char path[200] = "";

	while (first && first->entry != entry)
		first = first->parent;
	if (!first)
		return 0;
	describe_path(path, sizeof(path), first, frame);
	return fail(-ELOOP, x, first, "placeholders form a cycle: %s%s", path,
		    weir_quote(entry->property.key));
}

static int insert(struct expander *x, struct frame *frame,
		  struct weir_entry *entry)
{
	size_t len;
	int ret = 0;

	if (!entry->expanded)
		ret = check_cycle(x, frame, entry) ?:
			      expand_entry(x, frame, entry);
	/* The same depth counts, whichever of two keys was expanded first. */
	ret = ret ?: reach(x, frame, x->depth + entry->depth);
	if (ret)
		return ret;
	len = strlen(entry->property.value);
	if (len > x->budget)
		return fail(-EFBIG, x, frame,
			    "the placeholders stand for more than %d MiB",
			    WEIR_CONFIG_BYTES_MAX >> 20);
	x->budget -= len;
	return weir_text_add(&x->out, entry->property.value, len);
}

/* Stops at the character that ends @part. Unless it is @wanted, only skips it. */
static int expand_part(struct expander *x, struct frame *frame, enum part part,
		       bool wanted)
{
	size_t braces = 0;
	int ret = 0;

	while (!ret && *frame->at) {
		char c = *frame->at;

		if (!strncmp(frame->at, "${", 2)) {
			ret = expand_placeholder(x, frame, wanted);
			continue;
		}
		if (part != VALUE && !braces &&
		    (c == '}' || (c == ':' && part == NAME)))
			return 0;
		braces += (c == '{') - (c == '}');
		frame->at += strncmp(frame->at, "$${", 3) ? 1 : 2;
		if (wanted)
			ret = weir_text_add(&x->out, &c, 1);
	}
	if (ret || part == VALUE)
		return ret;
	return fail(-EINVAL, x, frame,
		    "a ${ has no closing }; for a plain ${, write $${");
}

static int expand_placeholder(struct expander *x, struct frame *frame,
			      bool wanted)
{
	struct weir_entry *entry = NULL;
	size_t name = x->out.len;
	int ret;

	frame->at += strlen("${");
	/* Adding nothing ends even an empty name with a NUL. */
	ret = reach(x, frame, ++x->depth)		  ?:
		      expand_part(x, frame, NAME, wanted) ?:
		      weir_text_add(&x->out, "", 0);
	if (ret)
		return ret;
	if (wanted)
		entry = weir_config_entry(x->config, x->out.data + name);
	if (wanted && !entry && *frame->at != ':')
		return fail(-EINVAL, x, frame,
			    "${%s} is not a key, and has no default",
			    weir_quote(x->out.data + name));
	x->out.len = name;

	if (entry)
		ret = insert(x, frame, entry);
	if (!ret && *frame->at == ':') {
		frame->at++;
		ret = expand_part(x, frame, DEFAULT, wanted && !entry);
	}
	frame->at++;
	x->depth--;
	return ret;
}

static int expand_entry(struct expander *x, struct frame *parent,
			struct weir_entry *entry)
{
	struct frame frame = { parent, entry, entry->property.value, x->depth };
	size_t start = x->out.len;
	int ret;

	if (strstr(frame.at, "${")) {
		ret = expand_part(x, &frame, VALUE, true);
		if (ret)
			return ret;
		entry->expansion =
			strndup(x->out.data + start, x->out.len - start);
		if (!entry->expansion)
			return weir_fail_errno(-ENOMEM);
		entry->property.value = entry->expansion;
		entry->depth = frame.deepest - x->depth;
		x->out.len = start;
	}
	entry->expanded = true;
	return 0;
}

int weir_placeholders_expand(struct weir_config *config)
{
	struct expander x = { .config = config,
			      .budget = WEIR_CONFIG_BYTES_MAX };
	int ret = weir_text_add(&x.out, "", 0);

	for (size_t i = 0; !ret && i < config->count; i++) {
		if (!config->entries[i].expanded)
			ret = expand_entry(&x, NULL, &config->entries[i]);
	}
	free(x.out.data);
	return ret;
}
