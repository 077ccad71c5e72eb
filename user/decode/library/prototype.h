/* The prototypes of functions: where they come from, what BPF copies for one, and its decoding. */
#pragma once

#include "decode/call.h"
#include "sonde/call_capture.h"

struct prototypes;
struct prototype;

/* A set that knows the C library. */
struct prototypes *prototypes_new(void);
void prototypes_free(struct prototypes *set);

/* Adds files in the syntax of ltrace.conf, or directories of them, with ":" between. Logs. */
int prototypes_load(struct prototypes *set, const char *paths);

/* Whether a loaded file or the built-in ones have it, so that no DWARF is needed. */
bool prototypes_declare(struct prototypes *set, const char *name);

/*
 * Looks in the loaded files, then among the built-in ones, then in the debug information of the
 * binary at `path`, which defines the function and may be NULL. Failing those, it gives four
 * numbers and a numeric result. `name` is the symbol's, not demangled. It lasts as long as the set.
 */
const struct prototype *prototypes_find(struct prototypes *set, const char *name, const char *path);

void prototype_plan(const struct prototype *prototype, const struct decode_style *style,
                    struct call_plan *plan);

/* One call, as bpf/lib/call_capture.h saw it. */
struct library_call {
    const struct prototype *prototype;
    const uint64_t *arguments; /* CALL_REGISTERS of them */
    uint64_t result;
    bool returned;
    const void *stream; /* the entry's and then the return's, aligned to 8 bytes */
    size_t stream_size;
    struct decode_style style; /* the plan's */
    struct emit_style emit;
};

/*
 * Appends the arguments, without brackets. Returns the offset in `out` from which the text needs
 * the return, which is its end if none does. The text before is the same with and without it.
 */
size_t library_call_arguments(const struct library_call *call, struct strbuf *out);
/* Appends the result of a call that returned: for none, "<void>", or null in JSON. */
void library_call_result(const struct library_call *call, struct strbuf *out);
/* Whether the result is one by which the function is known to report a failure. */
bool prototype_failed(const struct prototype *prototype, uint64_t result);
