/* The browser with a profile that keeps changing, and the keys that only a live view has. */
#pragma once

#include "profile/recent.h"
#include "tui/browser.h"

/* What both flags and keys set. */
struct top_modes {
    struct recent_hiding hiding;
    bool zeroes; /* each update starts without history */
};

/* All zeroes is a closed one. */
struct top_screen {
    struct browser *browser;
    struct browser_options options;
    struct top_modes *modes;
    struct profile *shown;
    char *status; /* that goes with it */
    size_t grouping;
    bool is_paused;
    bool needs_profile; /* a key has changed what should be shown */
    bool asks_to_forget;
};

/* Logs. */
int top_screen_open(struct top_screen *screen, const struct browser_options *options,
                    struct top_modes *modes);
void top_screen_close(struct top_screen *screen);

/* Takes over the profile, which must be on the heap. */
void top_screen_show(struct top_screen *screen, struct profile *profile, const char *status);

void top_screen_draw(struct top_screen *screen);

/* Appends a word for each mode that is on. */
void top_modes_describe(const struct top_modes *modes, struct strbuf *out);
