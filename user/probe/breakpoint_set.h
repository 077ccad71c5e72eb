/* The places that the SPECs of `sonde probe` name in the target's files, and what each does. */
#pragma once

#include "decode/library/prototype.h"
#include "elf/debug_value.h"
#include "sites/spec_match.h"

#define MAX_PRINTED 8
#define MAX_SHOWN_ARGUMENTS (BREAKPOINT_VALUES - MAX_PRINTED)

enum breakpoint_mode {
    SHOW_HITS,
    TIME_CALLS,
    TIME_SPANS, /* from the first SPEC to the second */
};

struct breakpoint {
    struct spec_match match;
    char *module;
    struct wanted_place place;
    struct breakpoint_plan plan;

    /* The arguments are shown by the prototype, or else are the first of the values. */
    const struct prototype *prototype;
    size_t argument_count;
    bool has_more_arguments;
    ARRAY(struct debug_value) values; /* as in the plan */
};

struct sought_spec {
    struct spec spec;
    bool is_found, is_in_program;
};

/* A name from --print or --if. */
struct sought_value {
    char *name;
    bool is_found;
    char *problem; /* the first that it met */
};

struct breakpoint_set {
    ARRAY(struct sought_spec) specs;
    ARRAY(struct sought_value) printed;
    struct condition condition;
    enum breakpoint_mode mode;
    struct decode_style style;
    bool only_lists;

    ARRAY(struct breakpoint *) all; /* by number */
    ARRAY(struct searched_file *) files;
    struct prototypes *prototypes;
    struct sought_value tested;
    size_t untestable; /* places that do nothing, since the condition's value is not there */
};

/*
 * Appends the file's breakpoints to `all`. A program comes before its libraries. The binary and the
 * path must last until breakpoint_set_check(). `pid` is 0, or a process that has the file. Logs.
 */
int breakpoint_set_add_file(struct breakpoint_set *set, const struct binary *binary,
                            const char *path, pid_t pid, bool is_program);

/* Fails if a SPEC or a name was not found. If `can_wait`, a library may still come. Logs. */
int breakpoint_set_check(struct breakpoint_set *set, bool can_wait);

void breakpoint_set_free(struct breakpoint_set *set);
