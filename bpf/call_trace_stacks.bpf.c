/* The same probe with stacks, whose maps and types would slow every other start-up. */
#define WALK_STACKS
#include "call_trace.bpf.c" /* NOLINT(bugprone-suspicious-include) */
