// SPDX-License-Identifier: MIT
/* Snapshots of property files: making, searching and comparing them. */
#include <fcntl.h>
#include <stdarg.h>
#include <unistd.h>

#include "properties.h"

int weir_config_parse(const char *file, const void *text, size_t len,
		      struct weir_config **out)
{
	struct weir_config *config;
	int ret;

	if (!file || (!text && len) || !out)
		return weir_fail(
			-EINVAL,
			"the file name, text or result pointer is null");
	if (len > WEIR_CONFIG_BYTES_MAX)
		return weir_fail(-EFBIG, "%s: the file is larger than %d MiB",
				 weir_quote_path(file),
				 WEIR_CONFIG_BYTES_MAX >> 20);
	config = calloc(1, sizeof(*config));
	if (!config)
		return weir_fail_errno(-ENOMEM);
	refcount_set(&config->refs, 1);
	config->file = strdup(file);
	if (config->file)
		ret = weir_properties_parse(config, text ?: "", len) ?:
			      weir_placeholders_expand(config);
	else
		ret = weir_fail_errno(-ENOMEM);
	if (ret)
		weir_config_put(config);
	else
		*out = config;
	return ret;
}

int weir_config_load(const char *path, struct weir_config **out)
{
	struct weir_text text = {};
	int fd, ret;

	if (!path)
		return weir_fail(-EINVAL, "the path is null");
	fd = open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY);
	if (fd < 0)
		return weir_fail_file(-errno, "open", path);
	ret = weir_text_read(&text, fd, path) ?:
		      weir_config_parse(path, text.data, text.len, out);
	close(fd);
	free(text.data);
	return ret;
}

struct weir_config *weir_config_hold(struct weir_config *config)
{
	if (config)
		refcount_inc(&config->refs);
	return config;
}

void weir_config_put(struct weir_config *config)
{
	if (!config || !refcount_dec_and_test(&config->refs))
		return;
	for (size_t i = 0; i < config->count; i++)
		free(config->entries[i].expansion);
	free(config->entries);
	free(config->strings);
	free(config->file);
	free(config);
}

const char *weir_config_file(const struct weir_config *config)
{
	return config ? config->file : "";
}

/* The index of the first entry that is not before @key. */
static size_t lower_bound(const struct weir_config *config, const char *key)
{
	size_t low = 0, high = config->count;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (strcmp(config->entries[middle].property.key, key) < 0)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

static struct weir_entry *entry_of(const struct weir_property *property)
{
	return container_of(property, struct weir_entry, property);
}

const struct weir_property *weir_config_next(const struct weir_config *config,
					     const char *prefix,
					     const struct weir_property *after)
{
	size_t i;

	if (!config)
		return NULL;
	prefix = prefix ?: "";
	i = after ? (size_t)(entry_of(after) - config->entries) + 1 :
		    lower_bound(config, prefix);
	if (i >= config->count || strncmp(config->entries[i].property.key,
					  prefix, strlen(prefix)) != 0)
		return NULL;
	return &config->entries[i].property;
}

const struct weir_property *weir_config_find(const struct weir_config *config,
					     const char *key)
{
	const struct weir_property *first = weir_config_next(config, key, NULL);

	return key && first && !strcmp(first->key, key) ? first : NULL;
}

struct weir_entry *weir_config_entry(const struct weir_config *config,
				     const char *key)
{
	const struct weir_property *property = weir_config_find(config, key);

	return property ? entry_of(property) : NULL;
}

const char *weir_config_string(const struct weir_config *config,
			       const char *key, const char *fallback)
{
	const struct weir_property *property = weir_config_find(config, key);

	return property ? property->value : fallback;
}

int weir_config_fail(const struct weir_config *config, const char *key,
		     const char *format, ...)
{
	const struct weir_property *property = weir_config_find(config, key);
	char reason[256], line[16] = "";
	va_list args;

	/* By way of a copy, since an argument may be weir_last_error(). */
	va_start(args, format);
	vsnprintf(reason, sizeof(reason), format, args);
	va_end(args);
	if (property)
		snprintf(line, sizeof(line), ":%u", property->line);
	return weir_fail(-EINVAL, "%s%s%s%s%s%s",
			 weir_quote_path(weir_config_file(config)), line,
			 config ? ": " : "", weir_quote(key ?: ""),
			 key ? ": " : "", reason);
}

/* Moves to the next key that was added, changed or removed, if there is one. */
bool weir_diff_next(struct weir_diff *diff)
{
	const struct weir_property *old, *new;
	int order;

	do {
		old = weir_config_next(diff->before, diff->prefix,
				       diff->done_before);
		new = weir_config_next(diff->after, diff->prefix,
				       diff->done_after);
		if (!old && !new)
			return false;
		order = !old ? 1 : !new ? -1 : strcmp(old->key, new->key);
		if (order <= 0)
			diff->done_before = old;
		if (order >= 0)
			diff->done_after = new;
	} while (!order && !strcmp(old->value, new->value));
	diff->key = order < 0 ? old->key : new->key;
	diff->value = order < 0 ? NULL : new->value;
	return true;
}

bool weir_config_differs(const struct weir_config *before,
			 const struct weir_config *after, const char *prefix)
{
	return weir_diff_next(&(struct weir_diff){
		.before = before, .after = after, .prefix = prefix });
}
