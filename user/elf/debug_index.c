#include "elf/debug_index.h"

#include "elf/demangle.h"
#include "elf/die_name.h"

#define MAX_NESTING 1024

bool die_number(Dwarf_Die *die, unsigned name, Dwarf_Word *number)
{
    Dwarf_Attribute attribute;

    return dwarf_formudata(dwarf_attr_integrate(die, name, &attribute), number) == 0;
}

bool die_flag(Dwarf_Die *die, unsigned name)
{
    Dwarf_Attribute attribute;
    bool flag = false;

    return dwarf_formflag(dwarf_attr_integrate(die, name, &attribute), &flag) == 0 && flag;
}

bool die_follow(Dwarf_Die *die, unsigned name, Dwarf_Die *target)
{
    Dwarf_Attribute attribute;

    return dwarf_formref_die(dwarf_attr_integrate(die, name, &attribute), target);
}

char *unit_file(Dwarf_Die *unit, uint64_t file)
{
    Dwarf_Attribute attribute;
    Dwarf_Files *files;
    size_t count;
    const char *directory = dwarf_formstring(dwarf_attr(unit, DW_AT_comp_dir, &attribute));
    const char *name =
        dwarf_getsrcfiles(unit, &files, &count) ? NULL : dwarf_filesrc(files, file, NULL, NULL);

    if (!name)
        return NULL;
    if (*name == '/' || !directory || strncmp(name, directory, strlen(directory)) == 0)
        return alloc_string(name);
    return alloc_printf("%s/%s", directory, name);
}

char *die_file(Dwarf_Die *die)
{
    Dwarf_Attribute attribute;
    Dwarf_Word file;
    Dwarf_Die unit;

    if (dwarf_formudata(dwarf_attr_integrate(die, DW_AT_decl_file, &attribute), &file) ||
        !dwarf_cu_die(attribute.cu, &unit, NULL, NULL, NULL, NULL, NULL, NULL))
        return NULL;
    return unit_file(&unit, file);
}

bool die_is_named(Dwarf_Die *die, const char *name)
{
    CLEANUP(strbuf_free) struct strbuf full = {}, readable = {};
    const char *own = dwarf_diename(die);

    if (!own || !strstr(name, own))
        return false;
    if (strcmp(own, name) == 0)
        return true;
    die_add_name(&full, die);
    demangle(&readable, strbuf_string(&full));
    return strcmp(full.data, name) == 0 || strcmp(strbuf_string(&readable), name) == 0;
}

bool path_has_tail(const char *path, const char *tail)
{
    while (strncmp(tail, "./", 2) == 0)
        tail += 2;
    if (!path || strlen(path) < strlen(tail))
        return false;

    const char *end = path + strlen(path) - strlen(tail);
    return strcmp(end, tail) == 0 && (end == path || end[-1] == '/');
}

/* NOLINTNEXTLINE(misc-no-recursion): MAX_NESTING bounds it */
static void walk(Dwarf_Die *parent, Dwarf_Die *function, die_visitor *visit, void *context,
                 unsigned nesting)
{
    Dwarf_Die die;

    DIE_FOREACH_CHILD (&die, parent) {
        visit(context, &die, function);
        if (nesting < MAX_NESTING && dwarf_haschildren(&die) > 0)
            walk(&die, dwarf_tag(&die) == DW_TAG_subprogram ? &die : function, visit, context,
                 nesting + 1);
    }
}

void die_walk(Dwarf_Die *root, die_visitor *visit, void *context)
{
    walk(root, NULL, visit, context, 0);
}

static void add_spans(const struct debug_index *index, struct debug_spans *spans, Dwarf_Die *die,
                      size_t unit)
{
    Dwarf_Addr base, start, end;

    for (ptrdiff_t next = 0; (next = dwarf_ranges(die, next, &base, &start, &end)) > 0;)
        if (start < end && debug_info_has_code_at(index->info, start))
            ARRAY_PUSH(&spans->sorted, {start, end, *die, unit});
}

/* Of the units that describe one copy of a C++ inline function, the first sorts last, and wins. */
static int compare_spans(const void *left, const void *right)
{
    const struct debug_span *a = left, *b = right;

    if (a->start != b->start)
        return a->start < b->start ? -1 : 1;
    return (a->unit < b->unit) - (a->unit > b->unit);
}

static const struct debug_span *span_at(const struct debug_spans *spans, uint64_t address)
{
    size_t low = 0, high = spans->sorted.count;

    while (low < high) {
        size_t middle = low + (high - low) / 2;

        if (spans->sorted.items[middle].start <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low && address < spans->sorted.items[low - 1].end ? &spans->sorted.items[low - 1] : NULL;
}

void debug_index_read(struct debug_index *index)
{
    Dwarf_CU *unit = NULL;
    Dwarf_Die die;
    uint8_t type;

    while (dwarf_get_units(index->info->dwarf, unit, &unit, NULL, &type, &die, NULL) == 0) {
        if (!die.addr || (type != DW_UT_compile && type != DW_UT_partial))
            continue;
        add_spans(index, &index->unit_spans, &die, index->units.count);
        ARRAY_PUSH(&index->units, {die});
    }
    ARRAY_SORT(&index->unit_spans.sorted, compare_spans);
    index->eh_frame = dwarf_getcfi_elf(index->binary->elf);
}

void debug_index_free(struct debug_index *index)
{
    ARRAY_FOREACH (unit, &index->units) {
        ARRAY_FREE(&unit->functions.sorted);
        ARRAY_FREE(&unit->statements);
    }
    ARRAY_FREE(&index->units);
    ARRAY_FREE(&index->unit_spans.sorted);
    dwarf_cfi_end(index->eh_frame);
}

static void add_statement(void *context, const struct line_statement *statement)
{
    ARRAY_PUSH(&((struct debug_unit *)context)->statements, *statement);
}

static int compare_statements(const void *left, const void *right)
{
    const struct line_statement *a = left, *b = right;

    return (a->address > b->address) - (a->address < b->address);
}

void debug_unit_read_statements(const struct debug_index *index, struct debug_unit *unit)
{
    Dwarf_Word program;

    if (unit->has_statements || !die_number(&unit->die, DW_AT_stmt_list, &program))
        return;
    unit->has_statements = true;
    if (line_program_statements(index->info, program, add_statement, unit) < 0)
        unit->statements.count = 0;
    ARRAY_SORT(&unit->statements, compare_statements);
}

uint64_t debug_entry_of(const struct debug_index *index, Dwarf_Die *die)
{
    Dwarf_Addr base, start, end;

    if (dwarf_ranges(die, 0, &base, &start, &end) <= 0)
        return 0;
    return debug_info_has_code_at(index->info, start) ? start : 0;
}

static void add_function(void *context, Dwarf_Die *die, Dwarf_Die *function)
{
    struct debug_scopes *scopes = context;

    if (dwarf_tag(die) == DW_TAG_subprogram)
        add_spans(scopes->index, &scopes->unit->functions, die, 0);
}

/* gcc can begin an inlined call's first statement at an instruction that it gives to the caller. */
static bool is_entered_at(Dwarf_Die *die, uint64_t address)
{
    Dwarf_Addr entry;

    return dwarf_tag(die) == DW_TAG_inlined_subroutine && dwarf_entrypc(die, &entry) == 0 &&
           entry == address;
}

static bool holds(Dwarf_Die *die, uint64_t address)
{
    int tag = dwarf_tag(die);

    return (tag == DW_TAG_lexical_block || tag == DW_TAG_inlined_subroutine) &&
           dwarf_haspc(die, address) > 0;
}

static bool enter_inner_scope(struct debug_scopes *scopes, bool (*fits)(Dwarf_Die *, uint64_t))
{
    Dwarf_Die die;

    DIE_FOREACH_CHILD (&die, &scopes->dies[scopes->count - 1]) {
        if (fits(&die, scopes->address)) {
            scopes->dies[scopes->count++] = die;
            return true;
        }
    }
    return false;
}

bool debug_scopes_at(struct debug_index *index, uint64_t address, struct debug_scopes *scopes)
{
    const struct debug_span *span = span_at(&index->unit_spans, address);

    *scopes = (struct debug_scopes){index, address};
    if (!span)
        return false;

    struct debug_unit *unit = scopes->unit = &index->units.items[span->unit];
    if (!unit->has_functions) {
        unit->has_functions = true;
        die_walk(&unit->die, add_function, scopes);
        ARRAY_SORT(&unit->functions.sorted, compare_spans);
    }
    span = span_at(&unit->functions, address);
    if (!span)
        return false;
    scopes->dies[scopes->count++] = span->die;
    scopes->entry = debug_entry_of(index, scopes->dies);
    while (scopes->count < DEBUG_MAX_SCOPES &&
           (enter_inner_scope(scopes, is_entered_at) || enter_inner_scope(scopes, holds)))
        continue;
    return true;
}

/* clang and gcc both begin a function's second statement there. */
uint64_t debug_prologue_end(const struct debug_scopes *scopes)
{
    struct debug_unit *unit = scopes->unit;
    Dwarf_Die function = scopes->dies[0];

    debug_unit_read_statements(scopes->index, unit);

    size_t low = 0, high = unit->statements.count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;

        if (unit->statements.items[middle].address < scopes->entry)
            low = middle + 1;
        else
            high = middle;
    }
    if (low + 1 >= unit->statements.count || unit->statements.items[low].address != scopes->entry)
        return scopes->entry;

    uint64_t second = unit->statements.items[low + 1].address;
    return dwarf_haspc(&function, second) > 0 ? second : scopes->entry;
}
