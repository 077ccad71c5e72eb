/* The secret that a push presents. It exists only in its file and in the process that pushes. */
#pragma once

#include "agent/push.h"
#include "base/strbuf.h"

/* All zeroes is none. */
struct credentials {
    struct strbuf secret; /* as the file has it */
    struct strbuf header; /* the whole Authorization line */
};

/*
 * Reads whichever file the settings name, if any. Returns NULL, or what is wrong with the file, in
 * words that hold nothing of it and follow its flag's name.
 */
const char *credentials_read(struct credentials *credentials, const struct push_settings *settings);
const char *credentials_flag(const struct push_settings *settings);

/* Whether a server's text repeats even a part of them. */
bool credentials_appear_in(const struct credentials *credentials, const char *text);
void credentials_free(struct credentials *credentials);
