/* The same probe with stacks, whose maps and types would slow every other start-up. */
#define WALK_STACKS
#include "breakpoint.bpf.c" /* NOLINT(bugprone-suspicious-include) */
