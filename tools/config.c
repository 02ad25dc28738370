// SPDX-License-Identifier: MIT
/* weir config show */
#include <weir_config.h>

#include "args.h"

static enum status run_config_show(struct args *args)
{
	struct weir_config *config;
	int ret;

	if (weir_config_load(sole_operand(args), &config))
		return report_weir_error();
	ret = weir_config_write(config, stdout);
	weir_config_put(config);
	/* main() reports a failure of the output. */
	return ret ? STATUS_FAILED : STATUS_OK;
}

const struct command config_show_command = {
	.name = "config show",
	.operands = "FILE",
	.summary = "Print a property file's settings as sorted key=value lines",
	.details =
		"Placeholders are resolved, and the lines read back as the same settings.\n",
	.run = run_config_show,
};
