#include "sites/code_map.h"

#include <errno.h>

#include "elf/functions.h"

struct cursor code_bytes(const struct code_span *span, uint64_t address)
{
    struct cursor bytes = cursor_over(span->bytes, span->end - span->start);

    cursor_take(&bytes, address - span->start);
    return bytes;
}

bool code_decode(const struct code_span *span, uint64_t address, struct instruction *instruction)
{
    struct cursor bytes = code_bytes(span, address);

    return instruction_decode(&bytes, address, instruction);
}

static bool holds(const struct code_span *span, uint64_t address)
{
    return address >= span->start && address < span->end;
}

const struct code_span *code_map_segment(const struct code_map *map, uint64_t address)
{
    ARRAY_FOREACH (segment, &map->segments)
        if (holds(segment, address))
            return segment;
    return NULL;
}

static int compare_with_function(const void *key, const void *item)
{
    const struct code_span *span = &((const struct code_function *)item)->span;
    uint64_t address = *(const uint64_t *)key;

    return address < span->start ? -1 : address >= span->end;
}

const struct code_function *code_map_function(const struct code_map *map, uint64_t address)
{
    return map->functions.count ? bsearch(&address, map->functions.items, map->functions.count,
                                          sizeof(*map->functions.items), compare_with_function)
                                : NULL;
}

static void mark(struct code_map *map, uint64_t address, enum code_mark mark)
{
    const struct code_span *segment = code_map_segment(map, address);

    if (segment)
        segment->marks[address - segment->start] |= mark;
}

/* If segments overlapped, in memory or in the file, a byte could be two instructions at once. */
static int read_segments(const struct binary *binary, struct code_map *map)
{
    uint64_t room = (uint64_t)CODE_MAX_MIB << 20;
    uint64_t next_address = 0, next_offset = 0;

    if (binary->segments.count > CODE_SEGMENTS_MAX)
        return -E2BIG;
    ARRAY_FOREACH (segment, &binary->segments) {
        uint64_t size = segment->file_size;

        if (segment->address < next_address || segment->address + size < segment->address)
            return -ENOEXEC;
        next_address = segment->address + size;
        if (!segment->executable || !size)
            continue;
        if (size > room)
            return -E2BIG;

        struct cursor bytes = binary_bytes_at(binary, segment->address, size);
        if (bytes.failed || segment->offset < next_offset)
            return -ENOEXEC;
        ARRAY_PUSH(&map->segments,
                   {segment->address, next_address, bytes.at, alloc_zeroed(size, 1)});
        next_offset = segment->offset + size;
        room -= size;
    }
    return 0;
}

/* Ranges that overlap become one function, whose decoding must agree with each of their starts. */
static void add_range(struct code_map *map, const struct function_range *range)
{
    const struct code_span *segment = code_map_segment(map, range->start);
    size_t count = map->functions.count;

    if (!segment || range->end > segment->end)
        return;
    mark(map, range->start, MARK_ENTERED);
    if (count && range->start < map->functions.items[count - 1].span.end) {
        struct code_function *last = &map->functions.items[count - 1];

        last->span.end = GREATER(last->span.end, range->end);
        last->holds_stubs |= range->holds_stubs;
        return;
    }

    uint64_t into = range->start - segment->start;
    ARRAY_PUSH(&map->functions,
               {{range->start, range->end, segment->bytes + into, segment->marks + into},
                .holds_stubs = range->holds_stubs});
}

static bool leads_outward(const struct code_span *span, const struct instruction *instruction)
{
    if (instruction->flow == FLOW_NEXT)
        return instruction->loads_pointer;
    return instruction->operand == OPERAND_MEMORY ||
           (instruction->operand == OPERAND_ADDRESS && !holds(span, instruction->target));
}

static enum code_mark mark_for_target(const struct instruction *instruction)
{
    if (instruction->operand == OPERAND_MEMORY)
        return MARK_READ;
    return instruction->flow == FLOW_NEXT ? MARK_ADDRESSED : MARK_ENTERED;
}

/* Marks stay even if it then fails: a false reference can only add caution. */
static bool decode_function(struct code_map *map, struct code_function *function)
{
    struct code_span *span = &function->span;
    struct instruction instruction;

    for (uint64_t at = span->start; at < span->end; at += instruction.length) {
        if (!code_decode(span, at, &instruction))
            return false;
        span->marks[at - span->start] |=
            MARK_INSTRUCTION | (leads_outward(span, &instruction) ? MARK_OUTWARD : 0);
        if (instruction.operand == OPERAND_ADDRESS || instruction.operand == OPERAND_MEMORY)
            mark(map, instruction.target, mark_for_target(&instruction));
        else if (instruction.flow == FLOW_JUMP)
            function->jumps_anywhere = true;
    }
    return true;
}

static bool agrees_with_references(const struct code_function *function)
{
    const struct code_span *span = &function->span;

    for (uint64_t at = span->start; at < span->end; at++) {
        unsigned marks = code_marks(span, at);
        bool is_entry = at == span->start || (function->holds_stubs && (marks & MARK_INSTRUCTION));

        if ((marks & MARK_READ) || ((marks & MARK_ADDRESSED) && !is_entry) ||
            ((marks & MARK_ENTERED) && !(marks & MARK_INSTRUCTION)))
            return false;
    }
    return true;
}

int code_map_build(const struct binary *binary, struct code_map *map)
{
    CLEANUP(functions_free) struct functions known = {};
    int error = read_segments(binary, map);

    if (error)
        return error;
    functions_read(binary, &known);
    ARRAY_FOREACH (range, &known.ranges)
        add_range(map, range);

    ARRAY_FOREACH (function, &map->functions)
        function->trusted = decode_function(map, function);
    ARRAY_FOREACH (function, &map->functions)
        function->trusted = function->trusted && agrees_with_references(function);
    return 0;
}

void code_map_free(struct code_map *map)
{
    ARRAY_FOREACH (segment, &map->segments)
        free(segment->marks);
    ARRAY_FREE(&map->segments);
    ARRAY_FREE(&map->functions);
}
