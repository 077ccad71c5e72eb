/* The flags that choose a part of an agent's store, and reading that part as a profile. */
#pragma once

#include <argp.h>

#include "agent/store_reader.h"
#include "profile/tally.h"

/* How much a view needs to know of when its samples were taken. */
enum time_detail {
    TIMES_IGNORED,
    TIMES_PLOTTED, /* a few hundred steps */
    TIMES_BY_WINDOW,
};

struct store_input {
    const char *path; /* NULL unless a flag asked for a store */
    enum track track;
    struct wall_range range;
    enum time_detail detail;
    bool tallies; /* the view needs no stacks, only their sums by `tally_keys` */
    struct tally_keys tally_keys;
    const char *since, *until; /* as typed, or NULL */
    const char *first_flag;    /* for messages */
};

/*
 * Child parsers whose input is a zeroed `struct store_input`; keys from 0x6300 are theirs. The
 * first has --store and --track. The second has --since and --until, and sets `range` at the end.
 */
extern const struct argp store_parser;
extern const struct argp store_range_parser;

/* Notes a flag that needs a store, which is then the default one unless --store names another. */
void store_input_require(struct store_input *input, const char *flag);

/* Gives the sink the records of the track and range, and fails if there are none. Logs. */
int store_input_replay(const struct store_input *input, struct record_sink *sink,
                       struct profile_history *history);
/* The same into an empty profile, without profile_finish(). */
int store_input_read(const struct store_input *input, struct profile *profile);
