#include "agent/store_merge.h"

#include <errno.h>

#include "base/cleanup.h"

static void add_track(struct store_track *track, const struct store_unpacked *more,
                      const uint32_t *references)
{
    AUTO_FREE uint32_t *contexts = alloc_zeroed(more->contexts.count + 1, sizeof(*contexts));
    struct cursor carried = more->carried;
    uint32_t key[1 + STORE_MAX_DEPTH];

    for (const struct record_header *record; (record = store_next_record(&carried));)
        store_track_carry(track, record);
    for (size_t i = 0; i < more->contexts.count; i++)
        contexts[i] =
            intern(&track->contexts, more->contexts.items[i].at, more->contexts.items[i].left);
    ARRAY_FOREACH (stack, &more->stacks) {
        const uint32_t *frames = store_frames_of(more, stack);

        key[0] = contexts[stack->context];
        for (size_t i = stack->shared; i < stack->depth; i++)
            key[i + 1] = store_frame(references[store_frame_reference(frames[i])],
                                     store_frame_number(frames[i]));
        store_track_add(track, key, stack->depth, stack->sums);
    }
}

static uint32_t add_reference(struct store_merge *merge, struct store_reference reference)
{
    uint32_t number = intern(&merge->symbol_files, &reference.name, sizeof(reference.name));

    if (number == merge->file.references.count)
        ARRAY_PUSH(&merge->file.references, reference);

    struct store_reference *merged = &merge->file.references.items[number];
    merged->frame_count = GREATER(merged->frame_count, reference.frame_count);
    return number;
}

int store_merge_add(struct store_merge *merge, const struct store_window_file *window)
{
    AUTO_FREE uint32_t *references = alloc_zeroed(window->references.count + 1, sizeof(uint32_t));
    CLEANUP(store_unpacked_free) struct store_unpacked unpacked = {};
    struct store_window_header *header = &merge->file.header, before = *header;

    *header = window->header;
    if (before.first) {
        header->first = before.first;
        header->start = LESSER(before.start, header->start);
        header->end = GREATER(before.end, header->end);
    }
    for (size_t i = 0; i < window->references.count; i++)
        references[i] = add_reference(merge, window->references.items[i]);
    if (merge->file.references.count > STORE_MAX_REFERENCES)
        return -E2BIG;
    for (unsigned section = 0; section < STORE_SECTIONS; section++) {
        if (!window->packed[section].length)
            continue;
        if (store_track_unpack(&unpacked, window, section))
            return -EBADMSG;
        add_track(&merge->tracks[section], &unpacked, references);
        merge->sections |= 1U << section;
    }
    return 0;
}

int store_merge_finish(struct store_merge *merge)
{
    int error = 0;

    memset(merge->file.header.sections, 0, sizeof(merge->file.header.sections));
    for (unsigned section = 0; !error && section < STORE_SECTIONS; section++)
        if (merge->sections >> section & 1)
            error = store_track_pack(&merge->tracks[section], &merge->file, section);
    return error;
}

void store_merge_free(struct store_merge *merge)
{
    store_window_free(&merge->file);
    intern_free(&merge->symbol_files);
    for (size_t i = 0; i < STORE_SECTIONS; i++)
        store_track_free(&merge->tracks[i]);
}
