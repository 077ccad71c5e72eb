#include "elf/demangle.h"

#include <setjmp.h>
#include <stdbool.h>

#include "base/cleanup.h"
#include "elf/symbols.h"

#define HAVE_DECL_BASENAME 1
#include <libiberty/demangle.h>

#define MAX_DEMANGLED 4096
#define BASE_62 "0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
#define MAX_BINDER_DIGITS 2

typedef int demangler(const char *name, int options, demangle_callbackref add, void *context);

struct expansion {
    struct strbuf *out;
    size_t limit;
    bool is_rust;
    jmp_buf give_up;
};

static bool is_ascii(const char *piece, size_t size)
{
    for (size_t i = 0; i < size; i++)
        if (piece[i] & 0x80)
            return false;
    return true;
}

/*
 * Back references let a short name expand exponentially. The demanglers hold no heap memory, except
 * Rust's while it hands over a Unicode identifier.
 */
static void add_piece(const char *piece, size_t size, void *context)
{
    struct expansion *expansion = context;

    strbuf_add(expansion->out, piece, size);
    if (expansion->out->length > expansion->limit && (!expansion->is_rust || is_ascii(piece, size)))
        longjmp(expansion->give_up, 1);
}

static bool expand(struct expansion *expansion, demangler *function, const char *name)
{
    if (setjmp(expansion->give_up))
        return false;
    return function(name, DMGL_NO_OPTS, add_piece, expansion) &&
           expansion->out->length <= expansion->limit;
}

static bool try_demangler(struct strbuf *out, demangler *function, const char *name)
{
    size_t start = out->length;
    struct expansion expansion = {out, start + MAX_DEMANGLED, function == rust_demangle_callback};

    if (expand(&expansion, function, name))
        return true;
    out->length = start;
    return false;
}

/* libiberty counts through the lifetimes that a function or trait binds, even printing nothing. */
static bool binds_countless_lifetimes(const char *name)
{
    if (strncmp(name, "_R", 2) != 0)
        return false;
    for (const char *at = name; (at = strchr(at + 1, 'G'));) {
        size_t digits = at[-1] == 'F' || at[-1] == 'D' ? strspn(at + 1, BASE_62) : 0;

        if (digits > MAX_BINDER_DIGITS && at[1 + digits] == '_')
            return true;
    }
    return false;
}

/* Rust's older names are also valid in C++, so Rust goes first. */
static bool try_languages(struct strbuf *out, const char *name)
{
    return (!binds_countless_lifetimes(name) && try_demangler(out, rust_demangle_callback, name)) ||
           try_demangler(out, cplus_demangle_v3_callback, name);
}

void demangle(struct strbuf *out, const char *name)
{
    size_t length = strlen(name);
    const char *suffix = name + length - LESSER(length, strlen(PLT_SUFFIX));

    if (strcmp(suffix, PLT_SUFFIX) != 0)
        suffix = name + length;
    if (*name == '_' && length <= SYMBOL_NAME_MAX) {
        AUTO_FREE char *stem = alloc_printf("%.*s", (int)(suffix - name), name);

        if (try_languages(out, stem))
            name = suffix;
    }
    strbuf_add_string(out, name);
}
