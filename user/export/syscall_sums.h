/* Collects summed syscalls, for each process if asked, and prints them as tables or JSON. */
#pragma once

#include "base/idmap.h"
#include "export/syscall_table.h"
#include "sonde/syscall_record.h"

struct syscall_sums {
    const struct syscall_table *table;
    bool per_process;
    bool json;
    struct idmap processes;
};

/* The stretch of wall time that a table covers. */
struct sums_interval {
    uint64_t start_ns;
    uint64_t end_ns;
};

void syscall_sums_add(struct syscall_sums *sums, const struct summary_record *summary);
void syscall_sums_add_call(struct syscall_sums *sums, const struct syscall_record *call);

/* Appends all that was added, and forgets it. `interval` is NULL for a whole run. */
void syscall_sums_print(struct syscall_sums *sums, struct strbuf *out,
                        const struct sums_interval *interval);
void syscall_sums_free(struct syscall_sums *sums);
