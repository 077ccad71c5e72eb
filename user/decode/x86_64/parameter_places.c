/* Where the System V ABI for x86-64 puts each parameter of a function. */
#include "decode/library/lens.h"

/* NOLINTBEGIN(misc-no-recursion): MAX_LENS_DEPTH bounds it */

#define WORD sizeof(uint64_t)
#define MOST_IN_REGISTERS (2 * WORD)

static void classify(const struct lens *lens, size_t offset, enum passing passing[2])
{
    enum passing *own = &passing[offset / WORD % 2];

    if (lens->size > MOST_IN_REGISTERS || (lens->kind == LENS_FLOAT && lens->size > WORD)) {
        passing[0] = passing[1] = PASSED_IN_MEMORY;
    } else if (lens->kind == LENS_OPAQUE) {
        memcpy(passing, lens->passing, sizeof(lens->passing));
    } else if (lens->kind == LENS_STRUCT) {
        for (size_t i = 0; i < lens->member_count && lens->size; i++)
            classify(lens->members[i].lens, offset + lens->members[i].offset, passing);
    } else if (lens->kind == LENS_ARRAY) {
        for (size_t at = 0; at < lens->size; at += lens->element->size)
            classify(lens->element, offset + at, passing);
    } else if (lens->kind != LENS_VOID) {
        enum passing wanted = lens->kind == LENS_FLOAT ? PASSED_AS_FLOAT : PASSED_AS_INTEGER;

        *own = GREATER(*own, wanted);
        if (lens->size > WORD)
            passing[1] = wanted;
    }
}

static unsigned count_of(const enum passing passing[2], enum passing wanted)
{
    return (passing[0] == wanted) + (passing[1] == wanted);
}

static void place(struct parameter *parameter, struct format_scan *taken)
{
    const struct lens *lens = parameter->lens;
    enum passing passing[2] = {};

    classify(lens, 0, passing);
    parameter->words[0] = parameter->words[1] = NO_WORD;
    if (!count_of(passing, PASSED_IN_MEMORY) &&
        taken->registers + count_of(passing, PASSED_AS_INTEGER) <= CALL_REGISTERS &&
        taken->float_registers + count_of(passing, PASSED_AS_FLOAT) <= CALL_FLOAT_REGISTERS) {
        for (size_t i = 0; i < 2; i++)
            if (passing[i] == PASSED_AS_INTEGER)
                parameter->words[i] = taken->registers++;
        taken->float_registers += count_of(passing, PASSED_AS_FLOAT);
        return;
    }

    size_t step = GREATER(lens->alignment / WORD, 1);
    size_t first = (taken->stack_words + step - 1) / step * step;
    size_t end = first + (lens->size + WORD - 1) / WORD;

    for (size_t i = 0; i < 2 && first + i < end && end <= CALL_STACK_WORDS; i++)
        parameter->words[i] = CALL_REGISTERS + first + i;
    taken->stack_words = LESSER(end, CALL_STACK_WORDS);
}

void arch_place_parameters(struct prototype *prototype)
{
    const struct lens *result = prototype->result;
    enum passing passing[2] = {};

    classify(result, 0, passing);
    prototype->is_result_known = passing[0] == PASSED_AS_INTEGER && result->size <= WORD;
    /* The caller passes the address for a result in memory. A long double is not one. */
    prototype->variadic = (struct format_scan){.registers = passing[0] == PASSED_IN_MEMORY &&
                                                            result->kind != LENS_FLOAT};
    for (size_t i = 0; i < prototype->count; i++)
        place(&prototype->parameters[i], &prototype->variadic);
}

unsigned arch_word_at(const struct value_location *location)
{
    /* rdi, rsi, rdx, rcx, r8 and r9, by their numbers in an instruction. */
    static const uint8_t registers[CALL_REGISTERS] = {7, 6, 2, 1, 8, 9};
    const uint8_t *found = memchr(registers, location->reg, sizeof(registers));
    uint64_t past_return_address = location->offset - WORD;

    if (location->scale || location->shift || location->addends[0])
        return NO_WORD;
    if (location->base == VALUE_REGISTER && found && !location->loads && !location->offset)
        return found - registers;
    if (location->base == VALUE_STACK && location->loads == 1 && past_return_address % WORD == 0 &&
        past_return_address / WORD < CALL_STACK_WORDS)
        return CALL_REGISTERS + past_return_address / WORD;
    return NO_WORD;
}

/* NOLINTEND(misc-no-recursion) */
