#include "agent/store_track.h"

#include <errno.h>

#include "base/cleanup.h"
#include "record/check.h"

/* The kinds that define numbers or use them, now or in the future. */
#define FIRST_NUMBERED_KIND 64
#define LAST_NUMBERED_KIND 79
#define STACK_LOAD 72

enum part {
    PART_SIZES,
    PART_CARRIED,
    PART_CONTEXTS,
    PART_VALUES,
    PART_FRAMES,
    PART_COUNT
};

struct part_sizes {
    uint32_t carried, contexts, values, frames;
};

struct sorted_stack {
    const uint32_t *key;
    uint32_t depth, number;
};

bool store_can_carry(const struct record_header *record)
{
    return (record->kind < FIRST_NUMBERED_KIND || record->kind > LAST_NUMBERED_KIND) &&
           record->kind != RECORD_CLOCK && record->kind != RECORD_SLICE &&
           record->kind != RECORD_BLOCK && record->kind != RECORD_END;
}

bool store_is_setting(const struct record_header *record)
{
    return record->kind == RECORD_SAMPLING || record->kind == RECORD_VALUES ||
           record->kind == RECORD_ORIGIN;
}

const struct record_header *store_next_record(struct cursor *records)
{
    struct cursor ahead = *records;

    if (!records->left)
        return NULL;

    const struct record_header *record = cursor_take(&ahead, sizeof(*record));
    if (!record || !cursor_take(records, record->size) || !record_check(record, record->size))
        return cursor_fail(records);
    return record;
}

void store_track_carry(struct store_track *track, const struct record_header *record)
{
    size_t known = intern_count(&track->settings);

    if (!store_is_setting(record) || intern(&track->settings, record, record->size) == known)
        strbuf_add(&track->carried, record, record->size);
}

void store_track_add(struct store_track *track, const uint32_t *key, size_t depth,
                     struct store_sums sums)
{
    uint32_t number = intern(&track->stacks, key, (depth + 1) * sizeof(*key));

    if (number == track->sums.count)
        ARRAY_PUSH(&track->sums, {});
    track->sums.items[number].count += sums.count;
    track->sums.items[number].weight += sums.weight;
}

void store_track_free(struct store_track *track)
{
    strbuf_free(&track->carried);
    intern_free(&track->settings);
    intern_free(&track->contexts);
    intern_free(&track->stacks);
    ARRAY_FREE(&track->sums);
}

static uint64_t zigzag(uint64_t difference)
{
    return difference << 1 ^ -(difference >> 63);
}

static uint64_t unzigzag(uint64_t code)
{
    return code >> 1 ^ -(code & 1);
}

static size_t count_shared(const struct sorted_stack *a, const struct sorted_stack *b)
{
    size_t shared = 0, most = LESSER(a->depth, b->depth);

    while (shared < most && a->key[shared + 1] == b->key[shared + 1])
        shared++;
    return shared;
}

static int compare_stacks(const void *left, const void *right)
{
    const struct sorted_stack *a = left, *b = right;
    size_t shared = count_shared(a, b);

    if (shared < a->depth && shared < b->depth)
        return COMPARE(a->key[shared + 1], b->key[shared + 1]);
    return COMPARE(a->depth, b->depth) ?: COMPARE(a->key[0], b->key[0]);
}

/* Frames are numbered in order of first sight, so a callee's number is often near its caller's. */
static void add_frames(struct strbuf *out, const uint32_t *frames, size_t from, size_t depth)
{
    for (size_t i = from; i < depth; i++) {
        uint32_t caller = i ? frames[i - 1] : 0, frame = frames[i];

        if (store_frame_reference(frame) == store_frame_reference(caller)) {
            store_add_number(out, zigzag((uint64_t)frame - caller) << 1);
        } else {
            store_add_number(out, store_frame_reference(frame) << 1 | 1);
            store_add_number(out, store_frame_number(frame));
        }
    }
}

/* Returns their load. */
static uint64_t add_stacks(const struct store_track *track, struct strbuf *parts)
{
    size_t count = track->sums.count;
    AUTO_FREE struct sorted_stack *sorted = alloc_zeroed(count + 1, sizeof(*sorted));
    struct strbuf *values = &parts[PART_VALUES];
    uint64_t period = 0, load = 0;

    for (size_t i = 0; i < count; i++)
        sorted[i] = (struct sorted_stack){intern_bytes(&track->stacks, i),
                                          intern_size(&track->stacks, i) / sizeof(uint32_t) - 1, i};
    qsort(sorted, count, sizeof(*sorted), compare_stacks);
    for (size_t i = 0; i < count; i++) {
        struct store_sums sums = track->sums.items[sorted[i].number];
        size_t shared = i ? count_shared(&sorted[i - 1], &sorted[i]) : 0;

        store_add_number(values, sorted[i].key[0]);
        store_add_number(values, sums.count);
        store_add_number(values, zigzag(sums.weight - sums.count * period));
        store_add_number(values, shared);
        store_add_number(values, sorted[i].depth - shared);
        add_frames(&parts[PART_FRAMES], sorted[i].key + 1, shared, sorted[i].depth);
        period = sums.count ? sums.weight / sums.count : period;
        load += STACK_LOAD + sorted[i].depth * sizeof(uint32_t);
    }
    return load;
}

int store_track_pack(const struct store_track *track, struct store_window_file *file,
                     unsigned section)
{
    struct strbuf parts[PART_COUNT] = {};
    uint64_t load = add_stacks(track, parts);

    strbuf_add(&parts[PART_CARRIED], track->carried.data, track->carried.length);
    for (size_t i = 0; i < intern_count(&track->contexts); i++) {
        size_t size = intern_size(&track->contexts, i);

        store_add_number(&parts[PART_CONTEXTS], size);
        strbuf_add(&parts[PART_CONTEXTS], intern_bytes(&track->contexts, i), size);
    }

    struct part_sizes sizes = {parts[PART_CARRIED].length, parts[PART_CONTEXTS].length,
                               parts[PART_VALUES].length, parts[PART_FRAMES].length};
    strbuf_add(&parts[PART_SIZES], &sizes, sizeof(sizes));

    int error =
        store_window_pack(file, section, parts, PART_COUNT, load + sizes.carried + sizes.contexts);
    for (size_t i = 0; i < PART_COUNT; i++)
        strbuf_free(&parts[i]);
    return error;
}

/* A day has a hundred million numbers, nearly all of 1 to 3 bytes in no order that predicts. */
static ALWAYS_INLINE uint64_t next_number(struct cursor *cursor)
{
    uint32_t word = UINT32_MAX;

    if (cursor->left >= sizeof(word))
        memcpy(&word, cursor->at, sizeof(word));

    uint32_t last_bytes = ~word & 0x808080;
    if (last_bytes) {
        unsigned size = __builtin_ctz(last_bytes) / 8 + 1;

        word &= last_bytes ^ (last_bytes - 1);
        cursor->at += size;
        cursor->left -= size;
        return (word & 0x7f) | (word >> 1 & 0x3f80) | (word >> 2 & 0x1fc000);
    }

    struct cursor copy = *cursor;
    uint64_t value = cursor_uleb128(&copy);
    *cursor = copy;
    return value;
}

static bool read_contexts(struct store_unpacked *track, struct cursor contexts)
{
    while (contexts.left) {
        struct cursor whole = cursor_slice(&contexts, cursor_uleb128(&contexts)), rest = whole;
        struct store_context context;

        cursor_read(&rest, &context, sizeof(context));
        if (context.flags & STACK_HAS_OWNER) {
            const char *process = cursor_take(&rest, COMM_SIZE);

            if (!cursor_string(&rest) || process[COMM_SIZE - 1])
                return false;
        }
        if (rest.failed || rest.left)
            return false;
        ARRAY_PUSH(&track->contexts, whole);
    }
    return true;
}

static bool read_frames(struct cursor *from, const struct store_window_file *file, uint32_t *frames,
                        const struct store_stack *stack)
{
    struct cursor codes = *from;
    uint32_t caller = stack->shared ? frames[stack->shared - 1] : 0;
    uint64_t reference = store_frame_reference(caller), number = store_frame_number(caller);

    for (size_t i = stack->shared; i < stack->depth; i++) {
        uint64_t code = next_number(&codes);

        if (code & 1) {
            reference = code >> 1;
            number = next_number(&codes);
        } else {
            number += unzigzag(code >> 1);
        }
        if (reference >= file->references.count ||
            number >= file->references.items[reference].frame_count)
            return false;
        frames[i] = store_frame(reference, number);
    }
    *from = codes;
    return !codes.failed;
}

static bool read_stacks(struct store_unpacked *track, const struct store_window_file *file,
                        struct cursor values, struct cursor codes, int64_t load_left)
{
    struct store_stack last = {};
    uint64_t period = 0, count_left = INT64_MAX, weight_left = INT64_MAX;

    while (values.left) {
        uint64_t context = next_number(&values), count = next_number(&values);
        uint64_t weight = unzigzag(next_number(&values)) + count * period;
        uint64_t shared = next_number(&values), added = next_number(&values);

        if (values.failed || context >= track->contexts.count || shared > last.depth ||
            added > STORE_MAX_DEPTH - shared || !(shared + added))
            return false;
        /* More than a profile can hold would cost a query all its other windows. */
        if (count > count_left || weight > weight_left)
            return false;
        count_left -= count;
        weight_left -= weight;

        struct store_stack stack = {
            {count, weight}, context, last.first + last.depth, shared + added, shared};
        size_t size = stack.depth * sizeof(uint32_t);
        load_left -= STACK_LOAD + size;
        if (load_left < 0)
            return false;

        uint32_t *frames = (uint32_t *)strbuf_reserve(&track->frames, size);
        memcpy(frames, frames - last.depth, shared * sizeof(*frames));
        if (!read_frames(&codes, file, frames, &stack))
            return false;
        track->frames.length += size;
        last = *ARRAY_PUSH(&track->stacks, stack);
        period = count == 1 ? weight : count ? weight / count : period;
    }
    return true;
}

int store_track_unpack(struct store_unpacked *track, const struct store_window_file *file,
                       unsigned section)
{
    int error = store_window_unpack(file, section, &track->plain);
    struct cursor plain = cursor_over(track->plain.data, track->plain.length);
    struct part_sizes sizes;

    track->contexts.count = track->stacks.count = track->frames.length = 0;
    cursor_read(&plain, &sizes, sizeof(sizes));
    track->carried = cursor_slice(&plain, sizes.carried);

    struct cursor contexts = cursor_slice(&plain, sizes.contexts);
    struct cursor values = cursor_slice(&plain, sizes.values);
    struct cursor codes = cursor_slice(&plain, sizes.frames), carried = track->carried;
    int64_t load = (int64_t)file->header.sections[section].load - sizes.carried - sizes.contexts;

    for (const struct record_header *record; (record = store_next_record(&carried));)
        if (!store_can_carry(record))
            return -EBADMSG;
    if (error || plain.failed || carried.failed || load < 0 || !read_contexts(track, contexts) ||
        !read_stacks(track, file, values, codes, load))
        return -EBADMSG;
    return 0;
}

void store_unpacked_free(struct store_unpacked *track)
{
    strbuf_free(&track->plain);
    strbuf_free(&track->frames);
    ARRAY_FREE(&track->contexts);
    ARRAY_FREE(&track->stacks);
}
