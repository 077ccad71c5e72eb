/*
 * Runs a unit's program in .debug_line. libdw sorts all of a unit's rows together, which mixes
 * those of functions that the linker dropped, and left at address 0, with those of real code.
 */
#pragma once

#include "elf/debug_info.h"

/* The code from `start` up to `end` came from this line. `file` indexes the unit's files. */
struct line_row {
    uint64_t start, end;
    uint64_t file;
    uint32_t line;
};

typedef void line_row_visitor(void *context, const struct line_row *row);

/* `offset` is the unit's DW_AT_stmt_list. Leaves out dropped code. Fails with -EBADMSG. */
int line_program_run(const struct debug_info *info, uint64_t offset, line_row_visitor *visit,
                     void *context);

/* Where a statement begins, and a debugger would stop. Several can begin at one address. */
struct line_statement {
    uint64_t address;
    uint64_t file;
    uint32_t line;
};

typedef void line_statement_visitor(void *context, const struct line_statement *statement);

/* As line_program_run(). */
int line_program_statements(const struct debug_info *info, uint64_t offset,
                            line_statement_visitor *visit, void *context);
