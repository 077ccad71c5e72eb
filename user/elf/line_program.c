#include "elf/line_program.h"

#include <dwarf.h>
#include <errno.h>

struct line_machine {
    const struct debug_info *info;
    line_row_visitor *visit;
    void *context;
    line_statement_visitor *visit_statement;

    struct cursor code;
    uint8_t instruction_size, line_range, opcode_base;
    int8_t line_base;
    const uint8_t *operand_counts;

    uint64_t address, file;
    uint32_t line;
    bool in_sequence, is_dropped, is_statement, begins_as_statement;
    struct line_row open_row; /* it ends where the next begins */
};

static bool read_header(struct line_machine *machine, struct cursor section)
{
    uint64_t length = cursor_u32(&section);
    bool is_wide = length == DWARF3_LENGTH_64_BIT;
    struct cursor unit = cursor_slice(&section, is_wide ? cursor_u64(&section) : length);
    uint16_t version = cursor_u16(&unit);

    if (version >= 5)
        cursor_take(&unit, 2); /* the sizes of an address and a segment */

    struct cursor header = cursor_slice(&unit, cursor_unsigned(&unit, is_wide ? 8 : 4));
    machine->instruction_size = cursor_u8(&header);
    if (version >= 4)
        cursor_u8(&header); /* operations in an instruction */
    machine->begins_as_statement = cursor_u8(&header);
    machine->line_base = (int8_t)cursor_u8(&header);
    machine->line_range = cursor_u8(&header);
    machine->opcode_base = cursor_u8(&header);
    machine->operand_counts = cursor_take(&header, machine->opcode_base - 1ULL);
    machine->code = unit;
    return !header.failed && version >= 2 && version <= 5 && machine->line_range;
}

static void mark_address(struct line_machine *machine)
{
    machine->open_row.end = machine->address;
    if (!machine->in_sequence)
        machine->is_dropped = !debug_info_has_code_at(machine->info, machine->address);
    else if (machine->visit && !machine->is_dropped &&
             machine->open_row.start < machine->open_row.end)
        machine->visit(machine->context, &machine->open_row);
    machine->in_sequence = true;
    machine->open_row = (struct line_row){machine->address, 0, machine->file, machine->line};
}

static void add_row(struct line_machine *machine)
{
    mark_address(machine);
    if (machine->visit_statement && machine->is_statement && !machine->is_dropped)
        machine->visit_statement(
            machine->context,
            &(struct line_statement){machine->address, machine->file, machine->line});
}

static void begin_sequence(struct line_machine *machine)
{
    machine->address = 0;
    machine->file = machine->line = 1;
    machine->in_sequence = false;
    machine->is_statement = machine->begins_as_statement;
}

static void run_extended(struct line_machine *machine)
{
    struct cursor operation = cursor_slice(&machine->code, cursor_uleb128(&machine->code));
    uint8_t opcode = cursor_u8(&operation);

    if (opcode == DW_LNE_end_sequence) {
        mark_address(machine);
        begin_sequence(machine);
    } else if (opcode == DW_LNE_set_address) {
        machine->address = cursor_unsigned(&operation, LESSER(operation.left, sizeof(uint64_t)));
    }
}

static void advance(struct line_machine *machine, uint64_t instructions)
{
    machine->address += instructions * machine->instruction_size;
}

static void run_standard(struct line_machine *machine, uint8_t opcode)
{
    struct cursor *code = &machine->code;

    switch (opcode) {
    case DW_LNS_copy:
        add_row(machine);
        break;
    case DW_LNS_advance_pc:
        advance(machine, cursor_uleb128(code));
        break;
    case DW_LNS_advance_line:
        machine->line += (uint32_t)cursor_sleb128(code);
        break;
    case DW_LNS_set_file:
        machine->file = cursor_uleb128(code);
        break;
    case DW_LNS_negate_stmt:
        machine->is_statement = !machine->is_statement;
        break;
    case DW_LNS_const_add_pc:
        advance(machine, (UINT8_MAX - machine->opcode_base) / machine->line_range);
        break;
    case DW_LNS_fixed_advance_pc:
        machine->address += cursor_u16(code);
        break;
    default:
        for (unsigned i = 0; i < machine->operand_counts[opcode - 1]; i++)
            cursor_uleb128(code);
    }
}

static void run_special(struct line_machine *machine, uint8_t step)
{
    advance(machine, step / machine->line_range);
    machine->line += machine->line_base + step % machine->line_range;
    add_row(machine);
}

static int run(struct line_machine machine, uint64_t offset)
{
    struct cursor section = machine.info->line_programs;

    cursor_take(&section, offset);
    if (!read_header(&machine, section))
        return -EBADMSG;
    begin_sequence(&machine);
    while (machine.code.left) {
        uint8_t opcode = cursor_u8(&machine.code);

        if (!opcode)
            run_extended(&machine);
        else if (opcode < machine.opcode_base)
            run_standard(&machine, opcode);
        else
            run_special(&machine, opcode - machine.opcode_base);
    }
    return machine.code.failed ? -EBADMSG : 0;
}

int line_program_run(const struct debug_info *info, uint64_t offset, line_row_visitor *visit,
                     void *context)
{
    return run((struct line_machine){info, visit, context}, offset);
}

int line_program_statements(const struct debug_info *info, uint64_t offset,
                            line_statement_visitor *visit, void *context)
{
    return run((struct line_machine){info, NULL, context, visit}, offset);
}
