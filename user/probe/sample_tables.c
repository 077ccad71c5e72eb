#include "probe/sample_tables.h"

#include <bpf/libbpf.h>
#include <errno.h>
#include <sched.h>
#include <sys/mman.h>

#include "base/clock.h"
#include "base/log.h"
#include "record/build.h"

int sample_tables_open(struct sample_tables *tables, const struct bpf_map *map)
{
    size_t count = bpf_map__max_entries(map);
    void *memory = mmap(NULL, count * sizeof(*tables->cpus), PROT_READ | PROT_WRITE, MAP_SHARED,
                        bpf_map__fd(map), 0);

    if (memory == MAP_FAILED)
        return log_error(errno, "cannot map the stack tables: %m; raise `ulimit -v`");
    *tables = (struct sample_tables){memory, count};
    return 0;
}

void sample_tables_close(struct sample_tables *tables)
{
    if (tables->cpus)
        munmap(tables->cpus, tables->count * sizeof(*tables->cpus));
    *tables = (struct sample_tables){};
}

bool sample_tables_are_filling(const struct sample_tables *tables)
{
    for (size_t i = 0; i < tables->count; i++) {
        const struct stack_table *table = &tables->cpus[i].tables[tables->cpus[i].active];

        if (__atomic_load_n(&table->used_words, __ATOMIC_RELAXED) > STACK_TABLE_WORDS / 2)
            return true;
    }
    return false;
}

void sample_tables_swap(struct sample_tables *tables)
{
    for (size_t i = 0; i < tables->count; i++) {
        struct stack_tables *cpu = &tables->cpus[i];

        __atomic_store_n(&cpu->active, !cpu->active, __ATOMIC_SEQ_CST);
        /* The sampler runs in an interrupt, so this lasts microseconds. */
        while (__atomic_load_n(&cpu->busy, __ATOMIC_SEQ_CST))
            sched_yield();
    }
}

int sample_tables_drain(struct sample_tables *tables, struct record_sink *sink)
{
    int error = 0;

    for (size_t i = 0; !error && i < tables->count; i++) {
        struct stack_table *table = &tables->cpus[i].tables[!tables->cpus[i].active];

        if (!table->used_words)
            continue;
        error = record_send_all(table->words, table->used_words * sizeof(*table->words), sink);
        memset(table->slots, 0, sizeof(table->slots));
        table->used_words = 0;
    }
    return error;
}

int sample_tables_send_cost(const struct sample_tables *tables, struct record_sink *sink)
{
    struct cost_record cost = {{.kind = RECORD_COST, .size = sizeof(cost), .time = clock_now_ns()}};

    for (size_t i = 0; i < tables->count; i++)
        cost.bpf_ns += __atomic_exchange_n(&tables->cpus[i].spent_ns, 0, __ATOMIC_RELAXED);
    return sink->accept(sink, &cost.header);
}
