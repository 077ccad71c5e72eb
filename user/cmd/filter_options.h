#pragma once

#include <argp.h>

/* A child parser whose input is a `struct profile_filter`. */
extern const struct argp filter_parser;
