/* Puts a question to a binary's DWARF in an isolated job. */
#pragma once

#include "elf/debug_file.h"

struct debug_index;

struct debug_job {
    const struct binary *binary;
    const struct debug_search *search;
    bool runs_without_dwarf; /* with an index that is empty */
    /* Runs in the child, and need free nothing. */
    void (*answer)(struct debug_index *index, const void *question, struct strbuf *reply);
    const void *question;
};

/* Fails as debug_info_open() and isolate_run() do. The reply is as untrusted as the binary. */
int debug_job_run(const struct debug_job *job, struct strbuf *reply);

/* Read it with cursor_u64(). */
void reply_put_number(struct strbuf *reply, uint64_t number);
/* NULL arrives as an empty string. */
void reply_put_text(struct strbuf *reply, const char *text);
/* A copy, which is empty if the cursor fails. */
char *reply_take_text(struct cursor *reply);
