#include "probe/walk_meter.h"

#include <bpf/libbpf.h>
#include <errno.h>
#include <sys/mman.h>

#include "base/cleanup.h"
#include "base/log.h"
#include "sonde/walk_cost.h"

static void add_cost(struct cost_source *source, struct cost_sums *sums)
{
    const struct walk_meter *meter = CONTAINER_OF(source, struct walk_meter, source);

    for (size_t i = 0; i < meter->slot_count; i++) {
        const struct walk_cost *cost = (const void *)(meter->memory + i * meter->slot_size);

        sums->timed_ns += cost->ns;
        sums->events[COST_INTERRUPT] += meter->follow_interrupts ? cost->walks : 0;
    }
}

static void advise(struct cost_source *source, struct strbuf *out)
{
    if (CONTAINER_OF(source, struct walk_meter, source)->follow_interrupts)
        strbuf_printf(out, "; a lower sampling rate costs less");
}

int walk_meter_open(struct walk_meter *meter)
{
    meter->slot_count = bpf_map__max_entries(meter->slots);
    meter->slot_size = bpf_map__value_size(meter->slots);

    void *memory = mmap(NULL, meter->slot_count * meter->slot_size, PROT_READ, MAP_SHARED,
                        bpf_map__fd(meter->slots), 0);
    if (memory == MAP_FAILED)
        return log_error(errno, "cannot map the cost of the stacks: %m; raise `ulimit -v`");
    meter->memory = memory;
    meter->source = (struct cost_source){add_cost, advise};
    cost_source_register(&meter->source);
    return 0;
}

void walk_meter_close(struct walk_meter *meter)
{
    cost_source_remove(&meter->source);
    if (meter->memory)
        munmap(TAKE(meter->memory), meter->slot_count * meter->slot_size);
}
