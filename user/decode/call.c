#include "decode/call.h"

#include "base/cursor.h"

/* By address, then in the order of their copying. */
static int compare_captures(const void *first, const void *second)
{
    const struct capture *a = first, *b = second;

    return COMPARE(a->address, b->address) ?: COMPARE(a->bytes, b->bytes);
}

static NEVER_INLINE void sort_captures(struct call *call)
{
    struct capture *items = call->captures.items;

    /* Two, a path and a structure, are too common to pay for qsort. */
    if (call->captures.count > 2) {
        ARRAY_SORT(&call->captures, compare_captures);
    } else if (compare_captures(&items[0], &items[1]) > 0) {
        struct capture first = items[0];

        items[0] = items[1];
        items[1] = first;
    }
}

/* Stops quietly where the stream's start is missing: that loss has a record of its own. */
static void index_captures(struct call *call, struct cursor stream)
{
    const struct capture_trailer *trailer;

    call->captures.count = 0;
    while ((trailer = cursor_take_last(&stream, sizeof(*trailer)))) {
        const void *bytes = cursor_take_last(&stream, RECORD_ALIGN((uint64_t)trailer->length));

        if (bytes)
            ARRAY_PUSH(&call->captures,
                       {trailer->address, bytes, trailer->length, trailer->argument,
                        trailer->status, trailer->source, trailer->is_string});
    }

    if (call->captures.count > 1)
        sort_captures(call);
}

void call_load(struct call *call, const struct syscall_record *record, const void *stream,
               size_t stream_size)
{
    bool compat = record->header.flags & SYSCALL_COMPAT;

    call->record = record;
    call->args = (const uint64_t *)record->args;
    call->result = record->result;
    call->abi = compat ? ABI_COMPAT : ABI_NATIVE;
    call->word_size = compat ? sizeof(uint32_t) : sizeof(uint64_t);
    call->returned =
        record->header.kind == RECORD_SYSCALL && !(record->header.flags & SYSCALL_NO_RETURN);
    call->failed = !call->returned || result_is_error(record->result);
    call->bytes_left = UINT64_MAX;
    call->split = SIZE_MAX;
    call->missed_memory = false;
    index_captures(call, cursor_over(stream, stream_size));
}

void call_free(struct call *call)
{
    ARRAY_FREE(&call->captures);
}

static size_t first_at(const struct call *call, uint64_t address)
{
    size_t low = 0, high = call->captures.count;

    while (low < high) {
        size_t middle = low + (high - low) / 2;

        if (call->captures.items[middle].address < address)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/* Of equal captures the earliest wins, since a second try at exit may see changed memory. */
static const struct capture *find(const struct call *call, enum capture_source source,
                                  uint64_t address, bool is_string)
{
    const struct capture *best = NULL;

    for (size_t i = first_at(call, address); i < call->captures.count; i++) {
        const struct capture *capture = &call->captures.items[i];

        if (capture->address != address)
            break;
        if (capture->source != source || capture->is_string != is_string ||
            (is_string && capture->status == CAPTURE_UNREADABLE))
            continue;
        if (!best || capture->length > best->length)
            best = capture;
    }
    return best;
}

const struct capture *call_capture(const struct call *call, enum capture_source source,
                                   uint64_t address)
{
    return find(call, source, address, false);
}

const struct capture *call_string(const struct call *call, enum capture_source source,
                                  uint64_t address)
{
    return find(call, source, address, true);
}

const void *call_memory(const struct call *call, enum capture_source source, uint64_t address,
                        size_t size)
{
    const struct capture *capture = call_capture(call, source, address);

    return capture && capture->length >= size ? capture->bytes : NULL;
}

const struct capture *call_first_capture(const struct call *call, enum capture_source source,
                                         uint64_t address)
{
    for (size_t i = first_at(call, address);
         i < call->captures.count && call->captures.items[i].address == address; i++)
        if (call->captures.items[i].source == source)
            return &call->captures.items[i];
    return NULL;
}

const struct capture *call_capture_from(const struct call *call, enum capture_source source)
{
    const struct capture *found = NULL;

    ARRAY_FOREACH (capture, &call->captures)
        if (capture->source == source)
            found = capture;
    return found;
}

void call_split(struct call *call)
{
    if (call->split == SIZE_MAX)
        call->split = call->emitter.out->length;
}

void call_split_after_separator(struct call *call)
{
    if (call->split == SIZE_MAX) {
        emit_separator(&call->emitter);
        call_split(call);
    }
}
