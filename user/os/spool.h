/*
 * Writes to an output from a thread of its own, so that a slow reader never holds up the ring. What
 * waits is kept in memory, then in a nameless file in $TMPDIR or /var/tmp.
 */
#pragma once

#include "os/output.h"

#define SPOOL_MEMORY_BYTES (8 << 20)
#define SPOOL_FILE_BYTES (1ULL << 30)

struct spool;

/* The output must be open, and outlive the spool. Logs. */
int spool_start(struct output *output, struct spool **spool);

/* Takes the buffer's contents. Returns the first error that writing has met, already logged. */
int spool_add(struct spool *spool, struct strbuf *buffer);

/* Whether the file is full too, so that the caller should stop producing. */
bool spool_is_full(struct spool *spool);

/* Waits until all is written, frees the spool and returns its first error. Takes NULL. */
int spool_finish(struct spool *spool);
