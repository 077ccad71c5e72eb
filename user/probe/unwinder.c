#include "probe/unwinder.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <errno.h>
#define XXH_INLINE_ALL
#include <xxhash.h>

#include "base/log.h"
#include "probe/unwind_pool.h"
#include "probe/walk_meter.h"
#include "sonde/stack_table.h"

/* libLLVM takes 4 MiB, and the C library a tenth of one. */
#define DEFAULT_POOL_BYTES (16 << 20)
#define MAX_MAPPINGS (1 << 16)

/* What the kernel has been told of a process, or is about to be. */
struct space {
    uint32_t pid;
    uint64_t generation;
    bool is_due;
    struct extent cells;
    ARRAY(struct pooled_table *) tables;
};

struct unwinder {
    struct unwind_settings settings;
    struct record_sink sink;
    struct record_sink *next;
    struct bpf_map *pool_map, *spaces_map;
    struct unwind_pool pool;
    struct walk_meter meter;
    struct idmap spaces;
    ARRAY(uint32_t) due_pids;
    uint64_t published;
};

struct unwinder *unwinder_new(const struct unwind_settings *settings, struct bpf_object *object,
                              __u32 *unwind_method, __u32 *walk_slot_count)
{
    struct unwinder *unwinder = NEW(struct unwinder);
    size_t pool_bytes = settings->pool_bytes ?: memory_budget.pool ?: DEFAULT_POOL_BYTES;

    unwinder->settings = *settings;
    unwinder->pool_map = bpf_object__find_map_by_name(object, "unwind_pool");
    unwinder->spaces_map = bpf_object__find_map_by_name(object, "unwind_spaces");
    unwinder->meter.slots = bpf_object__find_map_by_name(object, "walk_slots");
    unwinder->meter.follow_interrupts = settings->walks_follow_interrupts;
    if (memory_is_budgeted() && settings->walks_follow_interrupts)
        bpf_map__set_max_entries(bpf_object__find_map_by_name(object, "ring"), memory_budget.ring);
    *unwind_method = settings->method;
    *walk_slot_count = WALK_SLOTS_PER_CPU * GREATER(libbpf_num_possible_cpus(), 4);
    bpf_map__set_max_entries(unwinder->meter.slots, *walk_slot_count);
    if (settings->method == UNWIND_TABLES)
        bpf_map__set_max_entries(unwinder->pool_map, pool_bytes / sizeof(union unwind_cell));
    else
        bpf_map__set_max_entries(unwinder->spaces_map, 1);
    return unwinder;
}

struct processes *unwinder_processes(const struct unwinder *unwinder)
{
    return unwinder->settings.processes;
}

int unwinder_open(struct unwinder *unwinder)
{
    int error = walk_meter_open(&unwinder->meter);

    if (error || unwinder->settings.method != UNWIND_TABLES)
        return error;
    return unwind_pool_open(&unwinder->pool, unwinder->pool_map);
}

static void space_free(void *value)
{
    struct space *space = value;

    ARRAY_FREE(&space->tables);
    free(space);
}

void unwinder_free(struct unwinder *unwinder)
{
    if (!unwinder)
        return;
    idmap_clear(&unwinder->spaces, space_free);
    ARRAY_FREE(&unwinder->due_pids);
    walk_meter_close(&unwinder->meter);
    unwind_pool_close(&unwinder->pool);
    free(unwinder);
}

static void make_due(struct unwinder *unwinder, struct space *space)
{
    if (space && !TAKE_LEAVING(space->is_due, true))
        ARRAY_PUSH(&unwinder->due_pids, space->pid);
}

/* Returns whether it is the first of its generation. */
static bool note_unfinished(struct unwinder *unwinder, const struct raw_stack_record *stack)
{
    struct space *space = idmap_get(&unwinder->spaces, stack->header.pid);

    if (!space) {
        space = NEW(struct space);
        space->pid = stack->header.pid;
        idmap_put(&unwinder->spaces, space->pid, space);
    }
    make_due(unwinder, space);
    return TAKE_LEAVING(space->generation, stack->generation) != stack->generation;
}

/* A mapping can arrive after the generation that it began, and a writable one begins none. */
static int watch(struct record_sink *sink, const struct record_header *record)
{
    struct unwinder *unwinder = CONTAINER_OF(sink, struct unwinder, sink);
    const struct mapping_record *mapping = (const void *)record;
    bool is_first = false;

    if (record->kind == RECORD_UNFINISHED_STACK)
        is_first = note_unfinished(unwinder, (const void *)record);
    else if (record->kind == RECORD_EXIT || (record->kind == RECORD_MAPPING && mapping->inode))
        make_due(unwinder, idmap_get(&unwinder->spaces, record->pid));

    int error = unwinder->next->accept(unwinder->next, record);
    /* Copies keep coming until then, so this does not wait for the end of the batch. */
    if (is_first)
        unwinder_publish(unwinder);
    return error;
}

struct record_sink *unwinder_before(struct unwinder *unwinder, struct record_sink *next)
{
    unwinder->sink.accept = watch;
    unwinder->next = next;
    return unwinder->settings.method == UNWIND_TABLES ? &unwinder->sink : next;
}

static void release(struct unwinder *unwinder, struct space *space)
{
    ARRAY_FOREACH (table, &space->tables)
        unwind_pool_release_table(*table);
    ARRAY_FREE(&space->tables);
    unwind_pool_release_cells(&unwinder->pool, TAKE_LEAVING(space->cells, (struct extent){}));
}

static uint32_t table_cell_of(struct unwinder *unwinder, struct space *space,
                              const struct mapped_file *file)
{
    struct pooled_table *table = unwind_pool_hold_table(&unwinder->pool, file);

    if (table)
        return (*ARRAY_PUSH(&space->tables, table))->cells.start;
    return mapped_file_lacks_unwind_table(file) ? TABLE_NONE : TABLE_NOT_LOADED;
}

/* Returns false if the pool has no room, or the process no files. */
static bool fill(struct unwinder *unwinder, struct space *space)
{
    const struct address_space *mapped =
        processes_space_of(unwinder->settings.processes, space->pid);
    uint32_t count = 0;

    ARRAY_FOREACH (mapping, &mapped->live)
        count += !mapping->file->is_anonymous;
    if (!count || count > MAX_MAPPINGS ||
        !unwind_pool_take_cells(&unwinder->pool, count, &space->cells))
        return false;

    union unwind_cell *cell = &unwinder->pool.cells[space->cells.start];
    ARRAY_FOREACH (mapping, &mapped->live)
        if (!mapping->file->is_anonymous)
            (cell++)->mapping =
                (struct unwind_mapping){mapping->start, mapping->end, mapping->offset,
                                        table_cell_of(unwinder, space, mapping->file)};
    return true;
}

static bool tell_kernel(struct unwinder *unwinder, const struct space *space)
{
    unwinder->published++;

    struct unwind_space value = {
        .generation = space->generation,
        .serial = XXH3_64bits(&unwinder->published, sizeof(unwinder->published)) | 1,
        .first_cell = space->cells.start,
        .count = space->cells.count,
    };
    return bpf_map_update_elem(bpf_map__fd(unwinder->spaces_map), &space->pid, &value, 0) == 0;
}

/* Whatever fails here, the process's stacks still come whole, as copies. */
static void publish(struct unwinder *unwinder, struct space *space)
{
    struct space replaced = *space;

    *space = (struct space){space->pid, space->generation};
    if (!fill(unwinder, space) || !tell_kernel(unwinder, space)) {
        bpf_map_delete_elem(bpf_map__fd(unwinder->spaces_map), &space->pid);
        release(unwinder, space);
        space_free(idmap_remove(&unwinder->spaces, space->pid));
    }
    release(unwinder, &replaced);
}

void unwinder_publish(struct unwinder *unwinder)
{
    unwind_pool_reclaim(&unwinder->pool);
    ARRAY_FOREACH (pid, &unwinder->due_pids)
        publish(unwinder, idmap_get(&unwinder->spaces, *pid));
    unwinder->due_pids.count = 0;
}
