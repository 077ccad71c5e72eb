/* Prototypes for the functions that a binary's debug information describes. */
#include <errno.h>

#include "base/log.h"
#include "decode/library/lens.h"
#include "elf/debug_types.h"
#include "elf/symbols.h"
#include "os/isolate.h"

/* Each job opens the DWARF anew. After this many, one job reads all of the binary's functions. */
#define SINGLE_JOBS 3
#define IDENTIFIER_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_"
#define SEVERAL_ADDRESSES UINT64_MAX

struct described_function {
    uint64_t address;
    bool was_asked;
    const struct prototype *prototype;
};

struct described_binary {
    struct binary *binary; /* NULL once there is no more to learn from it */
    struct interner names;
    ARRAY(struct described_function) functions; /* by name */
    unsigned jobs;
};

static const struct lens *named(const char *name)
{
    return lens_named(name, strlen(name));
}

static const struct constants *keep_enumerators(struct prototypes *set,
                                                const struct debug_type *type)
{
    struct constant *entries = alloc_zeroed(type->enumerators.count + 1, sizeof(*entries));
    struct constant *next = entries;

    ARRAY_PUSH(&set->allocations, entries);
    ARRAY_FOREACH (enumerator, &type->enumerators) {
        const char *name = enumerator->name;

        /* A name is printed as it is, so one that is no identifier is left out. */
        if (*name && !name[strspn(name, IDENTIFIER_CHARACTERS)])
            *next++ =
                (struct constant){enumerator->value, prototypes_keep(set, name, strlen(name) + 1)};
    }
    return prototypes_keep(set, &(struct constants){NULL, entries}, sizeof(struct constants));
}

static const struct lens *lens_of(struct prototypes *set, const struct debug_type *type)
{
    static const struct lens opaque = {LENS_OPAQUE, .size = 1, .alignment = 1};
    struct lens lens = {LENS_INTEGER, SHOWN_PLAINLY, type->size, 1, .is_signed = type->is_signed};

    if (type->kind == DEBUG_VOID)
        return named("void");
    if (type->kind == DEBUG_STRING || type->kind == DEBUG_POINTER)
        return named(type->kind == DEBUG_STRING ? "string" : "addr");
    if (type->kind == DEBUG_FLOAT && (type->size == sizeof(float) || type->size == sizeof(double)))
        return named(type->size == sizeof(float) ? "float" : "double");
    if (type->kind == DEBUG_BOOL)
        lens.style = SHOWN_BOOLEAN;
    else if (type->kind == DEBUG_CHAR && type->size == 1)
        lens.style = SHOWN_CHARACTER;
    else if (type->kind == DEBUG_ENUM)
        lens.constants = keep_enumerators(set, type);
    else if (type->kind != DEBUG_INTEGER && type->kind != DEBUG_CHAR)
        return &opaque;
    return lens.size && lens.size <= sizeof(uint64_t) ? KEEP_LENS(set, &lens) : &opaque;
}

static const struct prototype *convert(struct prototypes *set, const struct debug_prototype *from)
{
    struct parameter parameters[MAX_PARAMETERS];
    size_t count = LESSER(from->parameters.count, MAX_PARAMETERS);

    for (size_t i = 0; i < count; i++)
        parameters[i] = (struct parameter){lens_of(set, &from->parameters.items[i].type)};

    struct prototype *prototype =
        prototypes_make(set, lens_of(set, &from->result.type), parameters, count);

    /* DWARF knows better where each is, since a compiler may change a function that is local. */
    prototype->variadic = (struct format_scan){};
    for (size_t i = 0; i < count; i++) {
        unsigned word = arch_word_at(&from->parameters.items[i].location);

        prototype->parameters[i].words[0] = word;
        if (word != NO_WORD && word >= (unsigned)CALL_REGISTERS + prototype->variadic.stack_words)
            prototype->variadic.stack_words = word - CALL_REGISTERS + 1;
    }
    prototype->is_result_known &= from->result.absence == DEBUG_PRESENT;
    prototype->has_more = from->is_variadic || count < from->parameters.count;
    return prototype;
}

static struct described_binary *open_binary(const char *path)
{
    struct described_binary *described = alloc_zeroed(1, sizeof(*described));
    CLEANUP(symbol_table_free) struct symbol_table table = {};
    bool is_stripped;

    if (binary_open(path, &described->binary))
        return described;
    symbols_add_declared(described->binary, &(struct debug_search){.path = path}, &table,
                         &is_stripped);
    ARRAY_FOREACH (symbol, &table.symbols) {
        const char *name = symbol_name(&table, symbol);
        uint32_t id = intern(&described->names, name, strlen(name));

        if (id == described->functions.count)
            ARRAY_PUSH(&described->functions, {symbol->address});
        /* The DWARF at the address of an IFUNC describes its resolver. */
        if (symbol->is_ifunc || described->functions.items[id].address != symbol->address)
            described->functions.items[id] = (struct described_function){SEVERAL_ADDRESSES, true};
    }
    return described;
}

static void ask(struct prototypes *set, struct described_binary *described, const char *path,
                struct described_function *functions, size_t count)
{
    AUTO_FREE struct debug_function_query *queries = alloc_zeroed(count, sizeof(*queries));
    AUTO_FREE struct debug_prototype *answers = alloc_zeroed(count, sizeof(*answers));

    for (size_t i = 0; i < count; i++)
        queries[i] = (struct debug_function_query){functions[i].address ?: SEVERAL_ADDRESSES};

    int error = debug_prototypes(described->binary, &(struct debug_search){.path = path}, queries,
                                 count, answers);
    if (error && error != -ENOENT)
        log_warning("cannot read the prototypes in the debug information of %s: %s; give them "
                    "with -F",
                    path, isolate_strerror(error));
    for (size_t i = 0; i < count; i++) {
        if (!error && answers[i].is_known)
            functions[i].prototype = convert(set, &answers[i]);
        functions[i].was_asked = true;
        debug_prototype_free(&answers[i]);
    }
    if (error || count == described->functions.count)
        binary_free(TAKE(described->binary));
}

const struct prototype *prototypes_from_dwarf(struct prototypes *set, const char *name,
                                              const char *path)
{
    struct prototype_name *entry = prototypes_entry(set, path, strlen(path));
    struct described_binary *described = entry->binary = entry->binary ?: open_binary(path);
    uint32_t id = intern(&described->names, name, strlen(name));

    if (id == described->functions.count)
        ARRAY_PUSH(&described->functions, {SEVERAL_ADDRESSES, true});

    struct described_function *function = &described->functions.items[id];
    if (function->was_asked || !described->binary)
        return function->prototype;
    if (described->jobs++ < SINGLE_JOBS)
        ask(set, described, path, function, 1);
    else
        ask(set, described, path, described->functions.items, described->functions.count);
    return function->prototype;
}

void described_binary_free(struct described_binary *described)
{
    if (!described)
        return;
    if (described->binary)
        binary_free(described->binary);
    intern_free(&described->names);
    ARRAY_FREE(&described->functions);
    free(described);
}
