/*
 * Usage: unfilled_rows RECORDING... Decodes saved traces, and prints each syscall that has no row,
 * each row or variant that no call reached, and each pointer argument whose memory no call showed.
 */
#include <stdio.h>

#include "decode/syscall.h"
#include "decode/table.h"
#include "record/reader.h"
#include "view/trace.h"

#define REACHED (1 << SYSCALL_ARGS)

/* From a row's address to REACHED and a bit for each filled argument. */
static struct idmap marks;
static struct strbuf text;
static struct trace trace;

static uintptr_t marks_of(const struct syscall_row *row)
{
    return (uintptr_t)idmap_get(&marks, (uintptr_t)row);
}

static void mark_call(struct trace_listener *listener, struct call *call, bool resumed)
{
    text.length = 0;
    emitter_begin(&call->emitter, &text, (struct emit_style){});
    syscall_describe_arguments(call);
    syscall_describe_result(call);

    uintptr_t found = marks_of(call->row) | REACHED;
    ARRAY_FOREACH (capture, &call->captures) {
        const struct type *type = call->row->args[capture->argument % SYSCALL_ARGS];

        if (type && capture->length && !call->missed_memory &&
            (!call->failed || !(type->direction & AT_EXIT) || type->direction & EVEN_ON_ERROR))
            found |= 1 << capture->argument;
    }
    idmap_put(&marks, (uintptr_t)call->row, (void *)found);
}

static int accept(struct record_sink *sink, const struct record_header *record)
{
    trace_accept(&trace, record);
    return 0;
}

static void check_row(const char *call, const struct syscall_row *row, bool with_memory)
{
    const char *variant = strcmp(call, row->name) != 0 ? row->name : "";

    if (!(marks_of(row) & REACHED)) {
        printf("%s %s: no case\n", call, variant);
        return;
    }
    for (unsigned i = 0; with_memory && i < SYSCALL_ARGS && row->args[i]; i++)
        if (row->args[i]->element && !(marks_of(row) >> i & 1))
            printf("%s %s: argument %u is never filled\n", call, variant, i);
}

static void check_slot(uint32_t slot)
{
    const struct syscall_row *row = table_row(slot);
    bool native = slot < SYSCALL_NUMBERS;

    if (!row->name) {
        printf("%s: no row%s\n", table_name(slot), native ? "" : " (32-bit)");
        return;
    }
    check_row(row->name, row, native);
    for (const struct syscall_variant *const *table =
             row->selector && native ? row->selector->tables : NULL;
         table && *table; table++)
        for (const struct syscall_variant *variant = *table; variant->row.name; variant++)
            check_row(row->name, &variant->row, true);
}

int main(int argc, char **argv)
{
    static struct trace_listener listener = {mark_call};
    static struct selection selection;

    selection_init(&selection);
    selection.abbreviated = (struct syscall_set){};
    trace = (struct trace){&selection, &listener};
    for (int i = 1; i < argc; i++) {
        struct recording_reader reader = {};

        if (recording_open(&reader, argv[i], RECORDING_SYSCALLS) ||
            recording_replay(&reader, &(struct record_sink){.accept = accept}))
            return 1;
        recording_close(&reader);
    }
    /* No record has the slot of a call without a number: its multiplexer's rows describe it. */
    for (uint32_t slot = 0; slot < SYSCALL_SLOTS; slot++)
        if (table_name(slot) && slot % SYSCALL_NUMBERS < SYSCALL_FIRST_UNNUMBERED)
            check_slot(slot);
    return 0;
}
