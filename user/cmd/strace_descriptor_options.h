#pragma once

#include <argp.h>

/* The flags about descriptors and paths. Its input is a `struct strace_options`. */
extern const struct argp strace_descriptor_options;
