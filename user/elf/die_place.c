#include "elf/die_place.h"

#include "elf/calling_convention.h"

#define MAX_DEPTH 8

/* DWARF's stack machine, run on formulas instead of numbers. */
struct machine {
    const struct debug_scopes *scopes;
    Dwarf_Attribute *attribute;
    const struct die_place *frame_base, *caller_frame;
    struct value_location stack[MAX_DEPTH];
    bool wants_low_half; /* of a word, which no higher bit of an operand can change */
    bool ignored_mask;
    size_t depth;
    struct die_place result;
};

static bool is_constant(const struct value_location *steps)
{
    return steps->base == VALUE_CONSTANT && !steps->loads && !steps->scale;
}

static bool add_constant(struct value_location *steps, uint64_t number)
{
    if (!steps->loads) {
        steps->offset = (int64_t)(steps->offset + number);
        return true;
    }

    int32_t *addend = &steps->addends[steps->loads - 1];
    return !__builtin_add_overflow(*addend, (int64_t)number, addend);
}

static bool add_load(struct value_location *steps)
{
    return steps->loads < VALUE_MAX_LOADS && ++steps->loads;
}

static bool add_formula(struct value_location *sum, const struct value_location *term, int sign)
{
    if (!is_constant(term)) {
        if (term->base != VALUE_REGISTER || term->loads || term->scale || sum->loads || sum->scale)
            return false;
        sum->index = term->reg;
        sum->scale = (int8_t)sign;
    }
    return add_constant(sum, (uint64_t)term->offset * sign);
}

/* Only the difference of two registers has a negative that a location can hold. */
static bool negate(struct value_location *steps)
{
    __u8 subtracted = steps->index;

    if (steps->base != VALUE_REGISTER || steps->scale != -1 || steps->loads)
        return false;
    steps->index = steps->reg;
    steps->reg = subtracted;
    steps->offset = (__s64)(0 - (uint64_t)steps->offset);
    return true;
}

static enum debug_absence push(struct machine *machine, struct value_location steps)
{
    if (machine->depth == MAX_DEPTH)
        return DEBUG_TOO_COMPLEX;
    machine->stack[machine->depth++] = steps;
    return DEBUG_PRESENT;
}

static enum debug_absence push_constant(struct machine *machine, uint64_t number)
{
    return push(machine, (struct value_location){.base = VALUE_CONSTANT, .offset = (__s64)number});
}

static enum debug_absence push_register(struct machine *machine, uint64_t number, uint64_t offset)
{
    struct value_location steps = {.offset = (__s64)offset};

    return convention_register(number, &steps) ?: push(machine, steps);
}

static enum debug_absence push_place(struct machine *machine, const struct die_place *place,
                                     uint64_t offset)
{
    if (!place || place->absence)
        return DEBUG_TOO_COMPLEX;

    struct value_location steps = place->steps;
    return add_constant(&steps, offset) ? push(machine, steps) : DEBUG_TOO_COMPLEX;
}

/* Linkers leave a variable that they drop at 0 or -1. */
static enum debug_absence push_address(struct machine *machine, uint64_t address)
{
    if (!address || address == UINT64_MAX)
        return DEBUG_OPTIMIZED_OUT;
    return push(machine, die_place_in_file(machine->scopes, address).steps);
}

static enum debug_absence push_indirect(struct machine *machine, Dwarf_Op *op)
{
    Dwarf_Attribute operand;
    Dwarf_Block block;
    uint64_t number = 0;

    if (dwarf_getlocation_attr(machine->attribute, op, &operand) != 0)
        return DEBUG_TOO_COMPLEX;
    if (op->atom != DW_OP_implicit_value)
        return dwarf_formaddr(&operand, &number) ? DEBUG_TOO_COMPLEX
                                                 : push_address(machine, number);
    if (dwarf_formblock(&operand, &block) != 0 || block.length > sizeof(number))
        return DEBUG_TOO_COMPLEX;
    memcpy(&number, block.data, block.length);
    return push_constant(machine, number);
}

static bool calculate(struct machine *machine, const Dwarf_Op *op)
{
    if (!machine->depth)
        return false;

    struct value_location *top = &machine->stack[machine->depth - 1];
    if (op->atom == DW_OP_plus_uconst)
        return add_constant(top, op->number);
    if (op->atom == DW_OP_deref)
        return add_load(top);
    if (machine->depth-- < 2)
        return false;
    if (op->atom == DW_OP_plus || op->atom == DW_OP_minus)
        return add_formula(top - 1, top, op->atom == DW_OP_plus ? 1 : -1);
    if (!is_constant(top))
        return false;
    /* With these, clang recovers the counter of a loop that it made count down. */
    if (op->atom == DW_OP_and && top->offset == UINT32_MAX && machine->wants_low_half)
        return machine->ignored_mask = true;
    return (op->atom == DW_OP_div || op->atom == DW_OP_mul) && top->offset == -1 && negate(top - 1);
}

static enum debug_absence run_op(struct machine *machine, Dwarf_Op *op)
{
    switch (op->atom) {
    case DW_OP_lit0 ... DW_OP_lit31:
        return push_constant(machine, op->atom - DW_OP_lit0);
    case DW_OP_const1u ... DW_OP_consts:
        return push_constant(machine, op->number);
    case DW_OP_reg0 ... DW_OP_reg31:
    case DW_OP_regx:
        machine->result.is_in_memory = false;
        return push_register(machine,
                             op->atom == DW_OP_regx ? op->number : op->atom - 0U - DW_OP_reg0, 0);
    case DW_OP_breg0 ... DW_OP_breg31:
        return push_register(machine, op->atom - DW_OP_breg0, op->number);
    case DW_OP_bregx:
        return push_register(machine, op->number, op->number2);
    case DW_OP_fbreg:
        return push_place(machine, machine->frame_base, op->number);
    case DW_OP_call_frame_cfa:
        return push_place(machine, machine->caller_frame, 0);
    case DW_OP_addr:
        return push_address(machine, op->number);
    case DW_OP_implicit_value:
        machine->result.is_in_memory = false;
        return push_indirect(machine, op);
    case DW_OP_addrx:
    case DW_OP_GNU_addr_index:
        return push_indirect(machine, op);
    case DW_OP_stack_value:
        machine->result.is_in_memory = false;
        return DEBUG_PRESENT;
    case DW_OP_GNU_uninit:
        return DEBUG_PRESENT;
    case DW_OP_form_tls_address:
    case DW_OP_GNU_push_tls_address:
        return DEBUG_THREAD_LOCAL;
    case DW_OP_entry_value:
    case DW_OP_GNU_entry_value:
    case DW_OP_GNU_parameter_ref:
    case DW_OP_implicit_pointer:
    case DW_OP_GNU_implicit_pointer:
        return DEBUG_OPTIMIZED_OUT;
    default:
        return calculate(machine, op) ? DEBUG_PRESENT : DEBUG_TOO_COMPLEX;
    }
}

static struct die_place run(struct machine machine, Dwarf_Op *ops, size_t count)
{
    machine.result.is_in_memory = true;
    for (size_t i = 0; i < count; i++) {
        enum debug_absence absence = run_op(&machine, &ops[i]);

        if (absence)
            return PLACE_ABSENT(absence);
    }
    if (!machine.depth)
        return PLACE_ABSENT(DEBUG_OPTIMIZED_OUT);
    machine.result.steps = machine.stack[machine.depth - 1];
    if (machine.ignored_mask && (machine.result.is_in_memory || machine.result.steps.loads))
        return PLACE_ABSENT(DEBUG_TOO_COMPLEX);
    return machine.result;
}

struct die_place die_place_in_file(const struct debug_scopes *scopes, uint64_t address)
{
    return (struct die_place){
        .is_in_memory = true,
        .steps = {.base = VALUE_PROBE, .offset = (__s64)(address - scopes->address)},
    };
}

struct die_place die_place_of_caller_frame(const struct debug_scopes *scopes)
{
    AUTO_FREE Dwarf_Frame *frame = NULL;
    Dwarf_Op *ops;
    size_t count;

    if (scopes->address == scopes->entry)
        return convention_caller_frame();
    if ((dwarf_cfi_addrframe(scopes->index->eh_frame, scopes->address, &frame) &&
         dwarf_cfi_addrframe(dwarf_getcfi(scopes->index->info->dwarf), scopes->address, &frame)) ||
        dwarf_frame_cfa(frame, &ops, &count))
        return PLACE_ABSENT(DEBUG_TOO_COMPLEX);
    return run((struct machine){scopes}, ops, count);
}

static struct die_place frame_base_of(const struct debug_scopes *scopes,
                                      const struct die_place *caller_frame)
{
    Dwarf_Die function = scopes->dies[0];
    Dwarf_Attribute attribute;
    Dwarf_Op *ops;
    size_t count;

    if (!dwarf_attr(&function, DW_AT_frame_base, &attribute) ||
        dwarf_getlocation_addr(&attribute, scopes->address, &ops, &count, 1) != 1)
        return PLACE_ABSENT(DEBUG_TOO_COMPLEX);
    return run((struct machine){scopes, &attribute, NULL, caller_frame}, ops, count);
}

/* Narrows the expression to the piece that holds those bytes, and `offset` to within it. */
static bool choose_piece(Dwarf_Op **ops, size_t *count, uint64_t *offset, uint64_t size)
{
    size_t first = 0;

    for (size_t i = 0; i < *count; i++) {
        const Dwarf_Op *op = &(*ops)[i];

        if (op->atom != DW_OP_piece)
            continue;
        if (*offset < op->number) {
            *ops += first;
            *count = i - first;
            return size <= op->number - *offset;
        }
        *offset -= op->number;
        first = i + 1;
    }
    if (first)
        *count = 0;
    return true;
}

static struct die_place constant_place(Dwarf_Attribute *attribute, uint64_t offset)
{
    struct die_place place = {.steps.base = VALUE_CONSTANT};
    Dwarf_Block block;
    Dwarf_Word number = 0;

    if (dwarf_formblock(attribute, &block) == 0 && offset < block.length)
        memcpy(&number, block.data + offset, LESSER(block.length - offset, sizeof(number)));
    else if (offset || dwarf_formudata(attribute, &number) != 0)
        return PLACE_ABSENT(DEBUG_OPTIMIZED_OUT);
    place.steps.offset = (__s64)number;
    return place;
}

struct die_place die_place_of(const struct debug_scopes *scopes, Dwarf_Die *variable,
                              uint64_t offset, uint64_t size)
{
    struct die_place caller_frame = PLACE_ABSENT(DEBUG_TOO_COMPLEX), frame_base = caller_frame;
    Dwarf_Attribute attribute;
    Dwarf_Block block;
    Dwarf_Op *ops;
    size_t count;

    if (dwarf_attr_integrate(variable, DW_AT_const_value, &attribute))
        return constant_place(&attribute, offset);
    if (!dwarf_attr_integrate(variable, DW_AT_location, &attribute))
        return PLACE_ABSENT(DEBUG_OPTIMIZED_OUT);

    int found = dwarf_getlocation_addr(&attribute, scopes->address, &ops, &count, 1);
    if (found != 1)
        return PLACE_ABSENT(found ? DEBUG_TOO_COMPLEX : DEBUG_OPTIMIZED_OUT);
    if (!choose_piece(&ops, &count, &offset, size))
        return PLACE_ABSENT(DEBUG_TOO_COMPLEX);
    if (scopes->count) {
        caller_frame = die_place_of_caller_frame(scopes);
        frame_base = frame_base_of(scopes, &caller_frame);
    }

    struct die_place place =
        run((struct machine){scopes, &attribute, &frame_base, &caller_frame,
                             .wants_low_half = offset + size <= sizeof(uint32_t)},
            ops, count);
    place.is_in_frame = place.is_in_memory && place.steps.base != VALUE_PROBE &&
                        dwarf_formblock(&attribute, &block) == 0;
    die_place_advance(&place, (int64_t)offset);
    return place;
}

void die_place_advance(struct die_place *place, int64_t bytes)
{
    if (place->absence)
        return;
    if (place->is_in_memory ? !add_constant(&place->steps, bytes)
                            : (uint64_t)bytes >= sizeof(uint64_t) - place->steps.shift / 8)
        place->absence = DEBUG_TOO_COMPLEX;
    else if (!place->is_in_memory)
        place->steps.shift += 8 * bytes;
}

void die_place_follow(struct die_place *place)
{
    if (!place->absence && (place->is_in_memory ? !add_load(&place->steps) : place->steps.shift))
        place->absence = DEBUG_TOO_COMPLEX;
    place->is_in_memory = true;
}

static enum debug_absence finish(struct die_place *place, unsigned shift, unsigned bits,
                                 const struct debug_type *type)
{
    struct value_location *steps = &place->steps;

    if (type->kind == DEBUG_CHAR_ARRAY) {
        steps->size = sizeof(uint64_t);
        return place->is_in_memory ? DEBUG_PRESENT : DEBUG_OPTIMIZED_OUT;
    }
    if (type->kind == DEBUG_AGGREGATE || type->kind <= DEBUG_VOID || !type->size ||
        type->size > sizeof(uint64_t))
        return DEBUG_NOT_SCALAR;
    if (bits > 64 || steps->shift + shift + (bits ?: 8 * type->size) > 64)
        return DEBUG_TOO_COMPLEX;
    steps->shift += shift;
    steps->bits = bits ?: 8 * type->size;
    steps->size = (steps->shift + steps->bits + 7) / 8;
    return place->is_in_memory && !add_load(steps) ? DEBUG_TOO_COMPLEX : DEBUG_PRESENT;
}

void die_place_finish(struct die_place place, unsigned shift, unsigned bits,
                      struct debug_value *value)
{
    const struct debug_type *type = &value->type;

    value->absence = place.absence ?: finish(&place, shift, bits, type);
    if (value->absence)
        return;
    value->location = place.steps;
    if (type->is_signed)
        value->location.flags |= VALUE_SIGNED;
    if (type->kind == DEBUG_STRING || type->kind == DEBUG_CHAR_ARRAY)
        value->location.flags |= VALUE_STRING;
}
