/* Lays out records of varying size in user space. */
#pragma once

#include "base/strbuf.h"
#include "record/sink.h"

/*
 * Appends a record made of a fixed part, which begins with its header, and a tail. Sets its size
 * and pads it. Returns the record, which stays where it is until the buffer next changes.
 */
const struct record_header *record_append(struct strbuf *records, const void *fixed,
                                          size_t fixed_size, const void *tail, size_t tail_size);

/* The same for a tail that is a string. */
const struct record_header *record_append_named(struct strbuf *records, const void *fixed,
                                                size_t fixed_size, const char *name);

/* Checks each of a run of records that sonde made itself, and hands it to the sink. Logs. */
int record_send_all(const void *records, size_t size, struct record_sink *sink);
