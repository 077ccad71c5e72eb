#include "elf/variable_search.h"

#include "elf/calling_convention.h"
#include "elf/die_name.h"
#include "elf/die_parameters.h"

/* Of the variables outside the scopes that share a name, a later kind hides an earlier. */
enum rank {
    RANK_NONE,
    RANK_DECLARED,
    RANK_IN_FUNCTION,
    RANK_STATIC,
    RANK_EXTERNAL
};

struct global_search {
    struct variable_search *search;
    enum rank rank;
    bool is_ambiguous;
};

static bool is_variable(Dwarf_Die *die)
{
    return dwarf_tag(die) == DW_TAG_variable || dwarf_tag(die) == DW_TAG_formal_parameter;
}

static bool is_wanted(struct variable_search *search, Dwarf_Die *die)
{
    if (!is_variable(die) || !dwarf_diename(die))
        return false;
    nearest_offer(&search->nearest, dwarf_diename(die));
    if (!die_is_named(die, search->name))
        return false;

    AUTO_FREE char *file = search->file ? die_file(die) : NULL;
    return !search->file || path_has_tail(file, search->file);
}

static bool find_among_children(struct variable_search *search, Dwarf_Die *scope)
{
    Dwarf_Die die;

    DIE_FOREACH_CHILD (&die, scope) {
        if (!dwarf_hasattr(&die, DW_AT_declaration) && is_wanted(search, &die)) {
            search->die = die;
            return search->has_die = true;
        }
    }
    return false;
}

/* A copy of a function leaves its statics, and what was optimized out, to the original. */
static bool find_in_scope(struct variable_search *search, Dwarf_Die *scope)
{
    Dwarf_Die origin;

    return find_among_children(search, scope) ||
           (die_follow(scope, DW_AT_abstract_origin, &origin) &&
            find_among_children(search, &origin));
}

/* Looks outwards from the innermost block of the frame, and into its callers' if told to. */
static bool find_local(struct variable_search *search, bool also_in_callers)
{
    struct debug_scopes *scopes = search->scopes;
    size_t end = 0;

    for (uint32_t frame = 0; end < scopes->count; end++)
        if (dwarf_tag(&scopes->dies[end]) != DW_TAG_lexical_block && ++frame > search->frame &&
            search->frame)
            break;
    while (end--) {
        if (find_in_scope(search, &scopes->dies[end]))
            return true;
        if (!also_in_callers && dwarf_tag(&scopes->dies[end]) != DW_TAG_lexical_block)
            break;
    }
    return false;
}

static enum rank rank_of(struct variable_search *search, Dwarf_Die *die, Dwarf_Die *function)
{
    struct debug_scopes nowhere = {search->scopes->index};

    if (dwarf_hasattr(die, DW_AT_declaration) && !dwarf_hasattr(die, DW_AT_const_value))
        return RANK_DECLARED;
    if (!function)
        return die_flag(die, DW_AT_external) ? RANK_EXTERNAL : RANK_STATIC;
    if (search->scopes->address)
        return RANK_NONE;

    struct die_place place = die_place_of(&nowhere, die, 0, 0);
    return place.is_in_memory && place.steps.base == VALUE_PROBE ? RANK_IN_FUNCTION : RANK_NONE;
}

static void consider_global(void *context, Dwarf_Die *die, Dwarf_Die *function)
{
    struct global_search *global = context;
    struct variable_search *search = global->search;

    if (dwarf_tag(die) != DW_TAG_variable || (function && search->scopes->address) ||
        !is_wanted(search, die))
        return;

    enum rank rank = rank_of(search, die, function);
    if (rank > global->rank) {
        *global = (struct global_search){search, rank};
        search->die = *die;
        search->has_die = true;
    } else if (rank == global->rank && rank > RANK_DECLARED) {
        CLEANUP(strbuf_free) struct strbuf known = {}, other = {};

        die_add_name(&known, &search->die);
        die_add_name(&other, die);
        if (die_declaration(die).addr != die_declaration(&search->die).addr)
            global->is_ambiguous |=
                rank != RANK_EXTERNAL || strcmp(strbuf_string(&known), strbuf_string(&other)) != 0;
        else if (dwarf_hasattr(die, DW_AT_location))
            search->die = *die;
    }
}

/* Returns how many variables have the name: one if it is global. */
static unsigned find_symbol(struct variable_search *search, Elf *elf, GElf_Word type)
{
    unsigned count = 0;
    GElf_Shdr header;
    GElf_Sym symbol;

    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
        if (!gelf_getshdr(section, &header) || header.sh_type != type)
            continue;

        Elf_Data *symbols = elf_getdata(section, NULL);
        for (int i = 0; gelf_getsym(symbols, i, &symbol); i++) {
            const char *name = elf_strptr(elf, header.sh_link, symbol.st_name);
            int kind = GELF_ST_TYPE(symbol.st_info);

            if (!name || (kind != STT_OBJECT && kind != STT_TLS) || symbol.st_shndx == SHN_UNDEF ||
                symbol.st_shndx == SHN_ABS)
                continue;
            nearest_offer(&search->nearest, name);
            if (strcspn(name, "@") != strlen(search->name) ||
                strncmp(name, search->name, strlen(search->name)) != 0)
                continue;
            search->symbol = symbol;
            search->has_symbol = true;
            if (GELF_ST_BIND(symbol.st_info) != STB_LOCAL)
                return 1;
            count++;
        }
    }
    return count;
}

static enum debug_absence find_by_symbol(struct variable_search *search)
{
    const struct debug_index *index = search->scopes->index;
    unsigned count = find_symbol(search, index->binary->elf, SHT_DYNSYM)
                         ?: find_symbol(search, index->binary->elf, SHT_SYMTAB);

    if (!count && debug_file_open(index->binary, index->search, &search->debug_file) == 0)
        count = find_symbol(search, search->debug_file->elf, SHT_SYMTAB);
    return count == 1 ? DEBUG_PRESENT : count ? DEBUG_AMBIGUOUS : DEBUG_NO_SUCH_NAME;
}

enum debug_absence variable_find(struct variable_search *search)
{
    struct debug_scopes *scopes = search->scopes;
    struct global_search global = {search};

    search->nearest = (struct nearest){search->name};
    if (find_local(search, false))
        return DEBUG_PRESENT;
    if (scopes->unit)
        die_walk(&scopes->unit->die, consider_global, &global);
    if (!global.rank && !search->frame && find_local(search, true))
        return DEBUG_PRESENT;
    if (global.rank <= RANK_DECLARED) {
        ARRAY_FOREACH (unit, &scopes->index->units)
            die_walk(&unit->die, consider_global, &global);
    }
    if (global.rank > RANK_DECLARED)
        return global.is_ambiguous ? DEBUG_AMBIGUOUS : DEBUG_PRESENT;
    return search->file ? DEBUG_NO_SUCH_NAME : find_by_symbol(search);
}

/* The slot through which the binary's own code reaches the variable at that address, or 0. */
static uint64_t slot_of(Elf *elf, uint64_t address)
{
    GElf_Shdr header;
    GElf_Rela relocation;
    GElf_Sym symbol;

    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
        if (!gelf_getshdr(section, &header) || header.sh_type != SHT_RELA)
            continue;

        Elf_Data *symbols = elf_getdata(elf_getscn(elf, header.sh_link), NULL);
        Elf_Data *relocations = elf_getdata(section, NULL);
        for (int i = 0; gelf_getrela(relocations, i, &relocation); i++)
            if (convention_is_data_slot(GELF_R_TYPE(relocation.r_info)) &&
                gelf_getsym(symbols, GELF_R_SYM(relocation.r_info), &symbol) &&
                symbol.st_shndx != SHN_UNDEF && symbol.st_value == address)
                return relocation.r_offset;
    }
    return 0;
}

struct die_place variable_place(struct variable_search *search, uint64_t offset, uint64_t size)
{
    const struct debug_scopes *scopes = search->scopes;
    struct die_place place;

    if (!search->has_symbol) {
        place = die_place_of_variable(scopes, &search->die, offset, size);
    } else if (GELF_ST_TYPE(search->symbol.st_info) == STT_TLS) {
        return PLACE_ABSENT(DEBUG_THREAD_LOCAL);
    } else {
        place = die_place_in_file(scopes, search->symbol.st_value + offset);
    }
    if (place.absence || !place.is_in_memory || place.steps.base != VALUE_PROBE ||
        place.steps.loads)
        return place;

    /* A program that uses a library's variable has the only live copy of it. */
    uint64_t slot = scopes->address ? slot_of(scopes->index->binary->elf,
                                              scopes->address + place.steps.offset - offset)
                                    : 0;
    if (slot) {
        place = die_place_in_file(scopes, slot);
        die_place_follow(&place);
        die_place_advance(&place, (int64_t)offset);
    }
    return place;
}
