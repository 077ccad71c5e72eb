#include "decode/derived.h"

#include "decode/scalars.h"
#include "decode/table.h"

#define REGISTER_SIZE sizeof(uint32_t)
/* How much is copied where the length lies behind another pointer: enough for any address. */
#define UNKNOWN_LENGTH 128

struct wide_type {
    struct type type;
    const struct type *whole;
    unsigned high_register;
};

static void describe_wide(struct call *call, const struct value *low)
{
    const struct wide_type *wide = low->type->detail;
    uint64_t bits = call->args[wide->high_register] << 32 | low->bits;

    describe_value(call, &(struct value){wide->whole, bits, .size = sizeof(bits)});
}

static const struct type *widened(const struct type *whole, unsigned low_register)
{
    struct wide_type *wide = NEW(struct wide_type);

    *wide = (struct wide_type){{describe_wide, .detail = wide}, whole, low_register + 1};
    return &wide->type;
}

/* Where the arguments of a native call really are. It is the `detail` of the first register. */
struct relocation {
    uint32_t slot;
    const uint8_t *registers; /* or NULL, if they are in memory */
    unsigned pointer;         /* the register that then points to them */
    unsigned count;
    struct type first, block_pointer, block, types[SYSCALL_ARGS];
    struct field fields[SYSCALL_ARGS + 1];
};

/* Describes the native call's result if one is given, else its arguments. False without them. */
static bool describe_as_native(struct call *call, const struct value *result)
{
    const struct relocation *relocation = call->row->args[0]->detail;
    const struct syscall_row *row = call->row;
    const uint64_t *registers = call->args;
    const uint32_t *block = call_memory(call, CAPTURED_AT_ENTRY, registers[relocation->pointer],
                                        relocation->count * REGISTER_SIZE);
    bool shallow = call->style.shallow;
    uint64_t args[SYSCALL_ARGS] = {};

    if (!relocation->registers && !block)
        return false;
    for (unsigned i = 0; i < relocation->count; i++)
        args[i] = relocation->registers ? registers[relocation->registers[i]] : block[i];

    call->args = args;
    call->row = table_variant(relocation->slot, args);
    call->style.shallow |= relocation->registers != NULL; /* nothing was copied */
    if (result)
        describe_as(call, call->row->result ?: &type_unsigned, result->bits);
    else if (call->row->describe)
        call->row->describe(call);
    else
        for (unsigned i = 0; i < relocation->count && call->row->args[i]; i++)
            describe_argument(call, i);
    call->args = registers;
    call->row = row;
    call->style.shallow = shallow;
    return true;
}

static void describe_relocated(struct call *call)
{
    const struct relocation *relocation = call->row->args[0]->detail;

    if (!describe_as_native(call, NULL))
        emit_address(&call->emitter, call->args[relocation->pointer]);
}

/* A result's describer may look at the arguments, as select's does. */
static void describe_relocated_result(struct call *call, const struct value *result)
{
    if (!describe_as_native(call, result))
        describe_unsigned(call, result);
}

static const struct type type_relocated_result = {describe_relocated_result};

static struct quantity quantity_in_block(struct quantity quantity, unsigned count)
{
    if (quantity.source == QUANTITY_POINTEE ||
        (quantity.source == QUANTITY_ARGUMENT && quantity.argument >= count))
        return (struct quantity)FIXED(UNKNOWN_LENGTH);
    if (quantity.source == QUANTITY_ARGUMENT)
        return (struct quantity){QUANTITY_FIELD, 0, REGISTER_SIZE, quantity.shift,
                                 quantity.argument * REGISTER_SIZE};
    return quantity;
}

/* Declares the arguments as the fields of a structure, so that the memory behind them is copied. */
static const struct type *declare_block(struct relocation *relocation)
{
    const struct syscall_row *base = table_row(relocation->slot);

    for (unsigned i = 0; i < relocation->count && base->args[i]; i++) {
        struct type *type = &relocation->types[i];

        *type = *base->args[i];
        type->count = quantity_in_block(type->count, relocation->count);
        type->capacity = quantity_in_block(type->capacity, relocation->count);
        relocation->fields[i] = (struct field){"", i * REGISTER_SIZE, REGISTER_SIZE, type};
    }
    relocation->block = (struct type){describe_nothing, relocation->count * REGISTER_SIZE,
                                      .is_aggregate = true, .fields = relocation->fields};
    relocation->block_pointer = *IN(&relocation->block, .portable = true, .detail = relocation);
    return &relocation->block_pointer;
}

static unsigned count_arguments(const struct syscall_row *row)
{
    unsigned count = 0;

    while (count < SYSCALL_ARGS && row->args[count])
        count++;
    return count;
}

static struct syscall_row relocated_row(const struct subcall *subcall, unsigned pointer)
{
    struct relocation *relocation = NEW(struct relocation);
    uint32_t slot = table_slot_named(ABI_NATIVE, subcall->base);
    const struct syscall_row *base = table_row(slot);
    struct syscall_row row = {
        subcall->name, base->classes, {&relocation->first}, base->result, describe_relocated};

    *relocation = (struct relocation){slot,
                                      subcall->registers[0] ? subcall->registers : NULL,
                                      pointer,
                                      subcall->count ?: count_arguments(base),
                                      {describe_hex, .detail = relocation}};
    if (base->result && !type_is_descriptor(base->result))
        row.result = &type_relocated_result;
    if (!relocation->registers)
        row.args[pointer] = declare_block(relocation);
    return row;
}

void derive_variants(const struct multiplexer *multiplexer)
{
    struct syscall_variant *variant = multiplexer->variants;

    for (const struct subcall *subcall = multiplexer->subcalls; subcall->name; subcall++)
        *variant++ = (struct syscall_variant){subcall->number, 0, relocated_row(subcall, 1)};
}

static void rearrange(struct syscall_row *row, const struct derived_argument *args)
{
    const struct syscall_row base = *row;

    row->describe = NULL;
    row->selector = NULL;
    for (unsigned i = 0; i < SYSCALL_ARGS; i++) {
        const struct type *type = args[i].position ? base.args[args[i].position - 1] : args[i].type;

        row->args[i] = args[i].is_wide ? widened(type, i) : type;
    }
}

const struct syscall_row *derive_row(const struct derived_row *derived)
{
    struct syscall_row *row = NEW(struct syscall_row);

    if (derived->in_memory)
        *row = relocated_row(&(struct subcall){.base = derived->base}, 0);
    else
        *row = *table_row(table_slot_named(ABI_NATIVE, derived->base));
    row->name = derived->name;
    if (derived->args[0].type || derived->args[0].position)
        rearrange(row, derived->args);
    return row;
}
