#include "elf/die_parameters.h"

#include "elf/calling_convention.h"
#include "elf/die_name.h"
#include "elf/die_type.h"

static void add_parameter(struct die_parameters *parameters, Dwarf_Die *die)
{
    if (dwarf_tag(die) == DW_TAG_formal_parameter && parameters->count < DEBUG_MAX_PARAMETERS)
        parameters->declared[parameters->count++] = *die;
    parameters->is_variadic |= dwarf_tag(die) == DW_TAG_unspecified_parameters;
}

/* gcc declares these for every constructor and destructor, though few copies take them. */
static bool is_unused_by_structor(Dwarf_Die *function, Dwarf_Die *parameter)
{
    const char *name = dwarf_diename(parameter) ?: "";

    return (strcmp(name, "__in_chrg") == 0 || strcmp(name, "__vtt_parm") == 0) &&
           die_copy_in(function, parameter).addr == parameter->addr;
}

void die_parameters_of(Dwarf_Die *function, struct die_parameters *parameters)
{
    Dwarf_Die origin, die, packed;

    parameters->count = 0;
    parameters->is_variadic = false;
    if (!die_follow(function, DW_AT_abstract_origin, &origin))
        origin = *function;
    DIE_FOREACH_CHILD (&die, &origin) {
        if (origin.addr == function->addr || !is_unused_by_structor(function, &die))
            add_parameter(parameters, &die);
        if (dwarf_tag(&die) != DW_TAG_GNU_formal_parameter_pack)
            continue;
        for (int end = dwarf_child(&die, &packed); !end; end = dwarf_siblingof(&packed, &packed))
            add_parameter(parameters, &packed);
    }
}

Dwarf_Die die_copy_in(Dwarf_Die *scope, Dwarf_Die *declared)
{
    void *original = die_declaration(declared).addr;
    Dwarf_Die die;

    DIE_FOREACH_CHILD (&die, scope)
        if (die_declaration(&die).addr == original)
            return die;
    return *declared;
}

static struct die_place place_as_passed(const struct debug_scopes *scopes, Dwarf_Die *parameter,
                                        uint64_t offset)
{
    Dwarf_Die function = scopes->dies[0], type;
    struct die_parameters parameters;
    struct convention call;
    Dwarf_Word convention;

    if (die_number(&function, DW_AT_calling_convention, &convention) && convention != DW_CC_normal)
        return PLACE_ABSENT(DEBUG_TOO_COMPLEX);
    die_parameters_of(&function, &parameters);
    convention_begin(&call, die_place_of_caller_frame(scopes),
                     die_type_of(&function, &type) ? &type : NULL);
    for (size_t i = 0; i < parameters.count && die_type_of(&parameters.declared[i], &type); i++) {
        Dwarf_Die copy = die_copy_in(&function, &parameters.declared[i]);
        struct die_place place = convention_pass(&call, &type, offset);

        if (copy.addr == parameter->addr)
            return place;
        /* The compiler may have removed this one, and moved the others up. */
        if (!dwarf_hasattr(&copy, DW_AT_location))
            return PLACE_ABSENT(DEBUG_TOO_COMPLEX);
    }
    return PLACE_ABSENT(DEBUG_NOT_YET_SET);
}

struct die_place die_place_of_variable(const struct debug_scopes *scopes, Dwarf_Die *variable,
                                       uint64_t offset, uint64_t size)
{
    struct die_place place = die_place_of(scopes, variable, offset, size);

    if (!place.is_in_frame || !scopes->count || scopes->address < scopes->entry ||
        (scopes->address > scopes->entry && scopes->address >= debug_prologue_end(scopes)))
        return place;
    if (dwarf_tag(variable) != DW_TAG_formal_parameter)
        return PLACE_ABSENT(DEBUG_NOT_YET_SET);
    return place_as_passed(scopes, variable, offset);
}
