#include "elf/go_lines.h"

/* Far more than the largest generated function takes. */
#define MAX_PROGRAM_BYTES (4U << 20)
#define NO_VALUE UINT32_MAX

/* A program is pairs of varints: a change of the value, in zigzag form, and how far that holds. */
static uint32_t value_at(const struct go_table *table, uint32_t program, uint64_t offset)
{
    struct cursor rest = table->programs;
    uint32_t value = NO_VALUE;
    uint64_t reached = 0;

    cursor_take(&rest, program);

    struct cursor steps = cursor_slice(&rest, LESSER(rest.left, MAX_PROGRAM_BYTES));
    for (bool is_first = true; program; is_first = false) {
        uint32_t change = cursor_uleb128(&steps);

        value += change & 1 ? ~(change >> 1) : change >> 1;
        reached += cursor_uleb128(&steps) * table->quantum;
        if (steps.failed || (!change && !is_first))
            break;
        if (offset < reached)
            return value;
    }
    return NO_VALUE;
}

bool go_lines_find(const struct go_table *table, uint64_t address, const char **file,
                   uint32_t *line)
{
    struct go_function function;
    struct cursor units = table->units;

    if (!go_table_function_at(table, address, &function))
        return false;

    uint32_t file_in_unit = value_at(table, function.file_program, address - function.start);
    cursor_take(&units, ((uint64_t)function.unit + file_in_unit) * sizeof(uint32_t));
    *file = go_table_string(table->files, cursor_u32(&units));
    *line = value_at(table, function.line_program, address - function.start);
    return !units.failed && *file && *line != NO_VALUE;
}
