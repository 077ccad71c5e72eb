/* A profile's functions on the terminal, to expand, search, zoom into and annotate. */
#pragma once

#include "view/annotation.h"
#include "view/function_rows.h"

struct browser_key {
    const char *keys, *meaning;
};

/* What it points to must outlast the browser. */
struct browser_options {
    bool children; /* sort by time with callees included */
    bool callees;  /* a row expands into its callees, not its callers */
    bool sample_count;
    double percent_limit;
    struct sort_keys sort;
    struct annotation_options annotation;

    /* Offered each key that is not part of a search first. Returns whether it took it. */
    bool (*on_key)(int key, void *context);
    void *context;
    const struct browser_key *more_keys; /* for the help; ends with an empty one */
};

/* Opens the screen, so check screen_is_usable() first. Logs, and returns NULL if it fails. */
struct browser *browser_open(const struct browser_options *options);
/* Takes NULL. Returns the signal that asked us to end, or 0. */
int browser_close(struct browser *browser);

/*
 * Shows a finished profile, which must last until the next call returns or the browser closes. The
 * selection, expansions, zoom and search carry over by name.
 */
void browser_set_profile(struct browser *browser, const struct profile *profile);
/* Regroups the rows. */
void browser_set_sort(struct browser *browser, struct sort_keys sort);
/* A line of the caller's own, above the header. It is copied. */
void browser_set_title(struct browser *browser, const char *title);

/* Handles every pending key without blocking; see screen_fd(). Returns false to quit. */
bool browser_handle_keys(struct browser *browser);
void browser_draw(struct browser *browser);

/* All of the above until the user quits. Returns a negative errno, a signal's number or 0. Logs. */
int browser_run(const struct profile *profile, const struct browser_options *options);
