/* What procfs says of a running process: the past that no event will tell of. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#include "base/array.h"
#include "base/strbuf.h"

typedef ARRAY(pid_t) thread_list;

/* Replaces the list's contents. */
int snapshot_threads(pid_t pid, thread_list *threads);

/* Appends a mapping record, stamped with `time`, for each of the process's executable mappings. */
int snapshot_mappings(pid_t pid, uint64_t time, struct strbuf *records);
