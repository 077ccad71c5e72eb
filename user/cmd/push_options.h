/* The agent's flags for pushing. */
#pragma once

#include <argp.h>

#include "agent/push.h"

/* Its input is a zeroed struct push_settings. */
extern const struct argp push_parser;

void push_settings_free(struct push_settings *settings);
