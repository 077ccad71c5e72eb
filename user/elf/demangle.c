#include "elf/demangle.h"

#include <setjmp.h>
#include <stdbool.h>

#define HAVE_DECL_BASENAME 1
#include <libiberty/demangle.h>

#define MAX_DEMANGLED 4096

struct expansion {
    struct strbuf *out;
    size_t limit;
    jmp_buf give_up;
};

/* Back references let a short name expand exponentially. This demangler holds no heap memory. */
static void add_piece(const char *piece, size_t size, void *context)
{
    struct expansion *expansion = context;

    if (expansion->out->length + size > expansion->limit)
        longjmp(expansion->give_up, 1);
    strbuf_add(expansion->out, piece, size);
}

static bool expand(struct expansion *expansion, const char *name)
{
    if (setjmp(expansion->give_up))
        return false;
    return cplus_demangle_v3_callback(name, DMGL_NO_OPTS, add_piece, expansion);
}

void demangle(struct strbuf *out, const char *name)
{
    size_t start = out->length;

    if (expand(&(struct expansion){out, start + MAX_DEMANGLED}, name))
        return;
    out->length = start;
    strbuf_add_string(out, name);
}
