/* bpf and perf_event_open. */
#include "decode/families.h"
#include "decode/scalars.h"

const struct syscall_row bpf_rows[] = {
    {},
};
