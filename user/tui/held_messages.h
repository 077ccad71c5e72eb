/* Keeps messages on standard error from writing over the screen. */
#pragma once

/* Only the stream changes, so a child process still inherits the real descriptor. */
void held_messages_begin(void);
/* Prints them. */
void held_messages_end(void);
/* Those that wait to be printed, one on each line. The caller frees it. */
char *held_messages_copy(void);
/* The last one since the previous call, or NULL. Valid until the next call. */
const char *held_messages_news(void);
