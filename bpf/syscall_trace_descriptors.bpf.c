/* The same probe with descriptors resolved. Their kernel types would slow every other start-up. */
#define WALK_DESCRIPTORS
#include "syscall_trace.bpf.c" /* NOLINT(bugprone-suspicious-include) */
