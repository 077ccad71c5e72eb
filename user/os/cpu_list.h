#pragma once

#include <sched.h>
#include <stdbool.h>

/* Adds the CPUs of a list such as "0,2-3". Returns false unless all are below `count`. */
bool cpu_list_parse(const char *text, unsigned count, cpu_set_t *cpus);
