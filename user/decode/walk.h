/* Runs a capture plan in user space, with the code that BPF runs. */
#pragma once

#include "decode/plan.h"

struct memory_reader {
    /* Copies bytes that lie within one page, and returns whether it could. */
    bool (*read)(struct memory_reader *reader, void *to, size_t size, uint64_t address);
    /* Appends what sonde/descriptor_record.h describes. If NULL, no descriptor is open. */
    void (*describe_descriptor)(struct memory_reader *reader, struct strbuf *out, int fd);
};

/* Appends to `stream` what the call's plan copies at its entry or at its exit. */
void walk_capture(const struct plan_set *plans, const struct syscall_record *record,
                  enum capture_source when, struct memory_reader *reader, struct strbuf *stream);
