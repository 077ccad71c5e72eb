#include "probe/unwind_pool.h"

#include <bpf/libbpf.h>
#include <errno.h>
#include <sys/mman.h>

#include "base/clock.h"
#include "base/log.h"

/* A walk lasts microseconds, unless it is a uprobe's and is preempted. */
#define GRACE_NS (200 * NS_PER_MS)
#define SWEEP_NS (5 * NS_PER_SECOND)

int unwind_pool_open(struct unwind_pool *pool, const struct bpf_map *map)
{
    size_t count = bpf_map__max_entries(map);
    void *memory = mmap(NULL, count * sizeof(*pool->cells), PROT_READ | PROT_WRITE, MAP_SHARED,
                        bpf_map__fd(map), 0);

    if (memory == MAP_FAILED)
        return log_error(errno, "cannot map the unwind tables: %m; raise `ulimit -v`");
    *pool = (struct unwind_pool){memory, count};
    extents_give(&pool->extents, (struct extent){FIRST_TABLE_CELL, count - FIRST_TABLE_CELL});
    return 0;
}

void unwind_pool_close(struct unwind_pool *pool)
{
    if (pool->cells)
        munmap(pool->cells, pool->count * sizeof(*pool->cells));
    extents_free(&pool->extents);
    ARRAY_FREE(&pool->released);
    idmap_clear(&pool->tables, free);
}

static void evict_unless_held(void *value, void *context)
{
    struct pooled_table *table = value;
    struct unwind_pool *pool = context;

    if (table->holders)
        return;
    unwind_pool_release_cells(pool, table->cells);
    free(idmap_remove(&pool->tables, table->file_serial));
}

bool unwind_pool_take_cells(struct unwind_pool *pool, uint32_t count, struct extent *cells)
{
    if (extents_take(&pool->extents, count, cells))
        return true;
    if (count < pool->count)
        idmap_visit(&pool->tables, evict_unless_held, pool);
    return false;
}

void unwind_pool_release_cells(struct unwind_pool *pool, struct extent cells)
{
    if (cells.count)
        ARRAY_PUSH(&pool->released, {cells, clock_now_ns()});
}

void unwind_pool_reclaim(struct unwind_pool *pool)
{
    size_t kept = 0;

    if (clock_now_ns() - pool->swept_at > SWEEP_NS) {
        pool->swept_at = clock_now_ns();
        idmap_visit(&pool->tables, evict_unless_held, pool);
    }
    ARRAY_FOREACH (released, &pool->released) {
        if (clock_now_ns() - released->time < GRACE_NS)
            pool->released.items[kept++] = *released;
        else
            extents_give(&pool->extents, released->cells);
    }
    pool->released.count = kept;
}

struct pooled_table *unwind_pool_hold_table(struct unwind_pool *pool,
                                            const struct mapped_file *file)
{
    const struct unwind_table *compiled = &file->unwind_table;
    struct pooled_table *table = idmap_get(&pool->tables, file->serial);
    struct extent cells;

    if (!table && compiled->count && unwind_pool_take_cells(pool, compiled->count, &cells)) {
        memcpy(&pool->cells[cells.start], compiled->cells, cells.count * sizeof(*pool->cells));
        table = NEW(struct pooled_table);
        *table = (struct pooled_table){file->serial, cells};
        idmap_put(&pool->tables, file->serial, table);
    }
    if (table)
        table->holders++;
    return table;
}
