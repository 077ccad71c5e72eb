#include "sym/kernel_symbols.h"

#include "base/cleanup.h"
#include "base/log.h"
#include "os/procfs.h"

#define SMALLEST_PAGE 4096

struct line {
    uint64_t address;
    char type;
    const char *name;
    const char *module;
};

typedef ARRAY(struct line) line_list;

/* "ADDRESS TYPE NAME", then a tab and "[MODULE]" if it is in one. Hidden addresses are 0. */
static bool parse_line(char *text, struct line *line)
{
    char *rest;

    line->address = strtoull(text, &rest, 16);
    if (!line->address || rest[0] != ' ' || !rest[1] || rest[2] != ' ')
        return false;
    line->type = rest[1];
    rest += 3;
    line->name = strsep(&rest, "\t");
    line->module = rest ?: KERNEL_MODULE_NAME;
    return true;
}

static int by_address(const void *left, const void *right)
{
    const struct line *a = left, *b = right;

    return COMPARE(a->address, b->address);
}

static bool is_code(const struct line *line)
{
    return strchr("tTwW", line->type);
}

static bool marks_end_of_code(const struct line *line)
{
    return strcmp(line->name, "_etext") == 0 || strcmp(line->name, "_einittext") == 0;
}

/* BPF programs and trampolines come and go, so what lay at an address before may not now. */
static bool is_generated(const struct line *line)
{
    static const char builtin[] = "[__builtin__";

    return strcmp(line->module, "[bpf]") == 0 ||
           strncmp(line->module, builtin, strlen(builtin)) == 0;
}

/*
 * kallsyms has no sizes. A function ends where the next begins, but what follows the last of a
 * module may be anything, so that one is trusted only to the end of its page.
 */
static uint64_t end_of(const struct line *line, const struct line *next)
{
    uint64_t page_end = (line->address | (SMALLEST_PAGE - 1)) + 1;

    if (next && is_code(next) && strcmp(next->module, line->module) == 0)
        return next->address;
    return next ? LESSER(next->address, page_end) : page_end;
}

static void add_function(struct kernel_symbols *symbols, const struct line *line, uint64_t end)
{
    struct symbol_table *modules = &symbols->modules;
    struct symbol *last =
        modules->symbols.count ? &modules->symbols.items[modules->symbols.count - 1] : NULL;

    symbol_table_add(&symbols->functions, line->address, end - line->address, line->name,
                     strlen(line->name), strspn(line->name, "_"));
    if (last && last->address + last->size >= line->address &&
        strcmp(symbol_name(modules, last), line->module) == 0)
        last->size = end - last->address;
    else
        symbol_table_add(modules, line->address, end - line->address, line->module,
                         strlen(line->module), 0);
}

static void add_functions(struct kernel_symbols *symbols, const line_list *lines)
{
    for (size_t first = 0, next; first < lines->count; first = next) {
        const struct line *aliases = &lines->items[first];

        for (next = first; next < lines->count && lines->items[next].address == aliases->address;)
            next++;

        const struct line *following = next < lines->count ? &lines->items[next] : NULL;
        bool is_past_code = false;
        for (size_t i = 0; i < next - first; i++)
            is_past_code |= marks_end_of_code(&aliases[i]);
        for (size_t i = 0; !is_past_code && i < next - first; i++)
            if (is_code(&aliases[i]) && !is_generated(&aliases[i]))
                add_function(symbols, &aliases[i], end_of(&aliases[i], following));
    }
}

void kernel_symbols_parse(struct kernel_symbols *symbols, char *text)
{
    line_list lines = {};
    struct line line;

    for (char *next; (next = strsep(&text, "\n"));)
        if (parse_line(next, &line))
            ARRAY_PUSH(&lines, line);
    ARRAY_SORT(&lines, by_address);
    add_functions(symbols, &lines);
    ARRAY_FREE(&lines);
    symbol_table_sort(&symbols->functions);
    symbol_table_sort(&symbols->modules);
}

void kernel_symbols_read(struct kernel_symbols *symbols)
{
    CLEANUP(strbuf_free) struct strbuf text = {};

    if (procfs_read(&text, "/proc/kallsyms") == 0)
        kernel_symbols_parse(symbols, text.data);
    if (!symbols->functions.symbols.count)
        log_warning("/proc/kallsyms gives no addresses, so kernel functions have no names; run as "
                    "root, with kernel.kptr_restrict below 2");
}

void kernel_symbols_free(struct kernel_symbols *symbols)
{
    symbol_table_free(&symbols->functions);
    symbol_table_free(&symbols->modules);
}
