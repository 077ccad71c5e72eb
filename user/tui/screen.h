/*
 * The terminal on standard input and output, of which there is one. While it is open, messages on
 * standard error are held back and printed when it closes.
 *
 * It handles SIGWINCH, SIGTSTP and SIGCONT, and SIGINT, SIGQUIT, SIGTERM and SIGHUP. A caller may
 * block any of them to read it from a signalfd instead.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* Other keys are their Unicode characters. */
enum screen_key {
    SCREEN_NO_KEY = 0,
    SCREEN_ENTER = '\n',
    SCREEN_ESCAPE = 0x1b,
    SCREEN_UP = 0x110000,
    SCREEN_DOWN,
    SCREEN_LEFT,
    SCREEN_RIGHT,
    SCREEN_PAGE_UP,
    SCREEN_PAGE_DOWN,
    SCREEN_HOME,
    SCREEN_END,
    SCREEN_BACKSPACE,
    SCREEN_BACK_TAB,
    SCREEN_F1,
    SCREEN_REDRAW, /* it was resized, or is ours again after Ctrl-Z */
    SCREEN_QUIT,   /* a signal asks us to end, or the terminal is gone */
};

enum screen_style {
    STYLE_PLAIN,
    STYLE_BAR,
    STYLE_HEADING,
    STYLE_SELECTED,
    STYLE_WARNING,
    STYLE_HOT,
    STYLE_WARM,
    STYLE_SOURCE,
    STYLE_COUNT,
};

/* As perf colours a share. */
static inline enum screen_style screen_style_of_share(double percent)
{
    return percent >= 5 ? STYLE_HOT : percent >= 0.5 ? STYLE_WARM : STYLE_PLAIN;
}

/* Whether both streams are a terminal, of a type that can place its cursor. */
bool screen_is_usable(void);
/* Logs. */
int screen_open(void);
/* Does nothing unless it is open. Returns the signal that asked us to end, or 0. */
int screen_close(void);

/* For poll() or epoll: readable when screen_key() has something to return. */
int screen_fd(void);
/* Waits until it is. */
void screen_wait(void);
/* Never blocks. */
int screen_key(void);

size_t screen_rows(void);
size_t screen_columns(void);
void screen_erase(void);
/*
 * Draws bytes of any origin across a whole row, less their first `skipped` columns, and returns how
 * many columns they take in all. A row outside the screen is left out.
 */
size_t screen_line(size_t row, enum screen_style style, const char *text, size_t skipped);
/* Gives the first columns of a row another style. */
void screen_restyle(size_t row, size_t width, enum screen_style style);
void screen_show(void);
/* How many columns screen_line() gives the text. */
size_t screen_text_width(const char *text);

/* The last message held back since the previous call, or NULL. Valid until the next call. */
const char *screen_new_message(void);
