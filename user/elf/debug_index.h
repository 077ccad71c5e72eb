/* Finds the unit, function and blocks around an address. Use it only in an isolated job. */
#pragma once

#include <dwarf.h>

#include "elf/line_program.h"

#define DEBUG_MAX_SCOPES 128

struct debug_span {
    uint64_t start, end;
    Dwarf_Die die; /* of a function */
    size_t unit;
};

struct debug_spans {
    ARRAY(struct debug_span) sorted;
};

struct debug_unit {
    Dwarf_Die die;
    /* Each of these is read when it is first needed. */
    bool has_functions, has_statements;
    struct debug_spans functions;
    ARRAY(struct line_statement) statements; /* by address */
};

struct debug_index {
    const struct binary *binary;
    const struct debug_search *search;
    const struct debug_info *info;
    ARRAY(struct debug_unit) units;
    struct debug_spans unit_spans;
    Dwarf_CFI *eh_frame;
};

/* What is around one address. */
struct debug_scopes {
    struct debug_index *index;
    uint64_t address;
    struct debug_unit *unit;
    uint64_t entry; /* of the function */
    size_t count;
    Dwarf_Die dies[DEBUG_MAX_SCOPES]; /* the function, then blocks and inlined calls, inwards */
};

void debug_index_read(struct debug_index *index);
void debug_index_free(struct debug_index *index);
void debug_unit_read_statements(const struct debug_index *index, struct debug_unit *unit);

/* Whether a function holds the address. If none does, `count` is 0 and `unit` may be NULL. */
bool debug_scopes_at(struct debug_index *index, uint64_t address, struct debug_scopes *scopes);
/* Where the function's frame is complete and its parameters are stored. */
uint64_t debug_prologue_end(const struct debug_scopes *scopes);
/* The lowest address of its first range of code, which is where a function is entered; or 0. */
uint64_t debug_entry_of(const struct debug_index *index, Dwarf_Die *die);

/* Visits all below `root`, parents first. `function` is the nearest around the entry, or NULL. */
typedef void die_visitor(void *context, Dwarf_Die *die, Dwarf_Die *function);
void die_walk(Dwarf_Die *root, die_visitor *visit, void *context);

#define DIE_FOREACH_CHILD(child, parent)                                                           \
    for (int status_ = dwarf_child(parent, child); status_ == 0;                                   \
         status_ = dwarf_siblingof(child, child))

/* These also look in the entries that this one is a copy or the definition of. */
bool die_number(Dwarf_Die *die, unsigned name, Dwarf_Word *number);
bool die_flag(Dwarf_Die *die, unsigned name);
bool die_follow(Dwarf_Die *die, unsigned name, Dwarf_Die *target);
/* The path of the file that declares it, to be freed; or NULL. */
char *die_file(Dwarf_Die *die);
/* The same for a file of a unit's line table. */
char *unit_file(Dwarf_Die *unit, uint64_t file);
/* Whether that is its plain, its qualified or its mangled name. */
bool die_is_named(Dwarf_Die *die, const char *name);
/* Whether `tail` is the whole path or its last components. */
bool path_has_tail(const char *path, const char *tail);
