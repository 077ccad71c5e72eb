#include "view/counter_figures.h"

#include <math.h>
#include <string.h>

#include "base/clock.h"

#define ID(id) (1ULL << (id))
#define US_PER_SECOND 1e6
#define KIB_PER_SECTOR 0.5

/* A mean is a sum for each microsecond. */
#define SCALED_RATE(ids, scale)                                                                    \
    {                                                                                              \
        (scale) * US_PER_SECOND, ids                                                               \
    }
#define RATE(id) SCALED_RATE(ID(id), 1)
#define LEVEL(id)                                                                                  \
    {                                                                                              \
        1, ID(id)                                                                                  \
    }
#define LOAD(id)                                                                                   \
    {                                                                                              \
        0.01, ID(id)                                                                               \
    }
#define STALLED(id)                                                                                \
    {                                                                                              \
        100, ID(id)                                                                                \
    }
#define RATIO(of, over)                                                                            \
    {                                                                                              \
        1, of, 0, over                                                                             \
    }
#define CPU_SHARE(ids)                                                                             \
    {                                                                                              \
        100, ids, 0, ID(HOST_STEAL + 1) - ID(HOST_USER)                                            \
    }

#define DISK_OPERATIONS (ID(DISK_READS) | ID(DISK_WRITES) | ID(DISK_DISCARDS))
#define DISK_TIMES (ID(DISK_READ_MS) | ID(DISK_WRITE_MS) | ID(DISK_DISCARD_MS))

static const struct counter_figure cpu[] = {
    {"%user", "user_percent", CPU_SHARE(ID(HOST_USER))},
    {"%nice", "nice_percent", CPU_SHARE(ID(HOST_NICE))},
    {"%system", "system_percent", CPU_SHARE(ID(HOST_SYSTEM) | ID(HOST_IRQ) | ID(HOST_SOFTIRQ))},
    {"%iowait", "iowait_percent", CPU_SHARE(ID(HOST_IOWAIT))},
    {"%steal", "steal_percent", CPU_SHARE(ID(HOST_STEAL))},
    {"%idle", "idle_percent", CPU_SHARE(ID(HOST_IDLE))},
    {"cpus", "cpus", LEVEL(HOST_CPUS), true},
    {},
};

static const struct counter_figure tasks[] = {
    {"proc/s", "forks_per_s", RATE(HOST_FORKS)},
    {"cswch/s", "switches_per_s", RATE(HOST_SWITCHES)},
    {"intr/s", "interrupts_per_s", RATE(HOST_INTERRUPTS)},
    {"runq-sz", "runnable", LEVEL(HOST_RUNNING)},
    {"blocked", "blocked", LEVEL(HOST_BLOCKED)},
    {"plist-sz", "threads", LEVEL(HOST_THREADS), true},
    {"ldavg-1", "load_1", LOAD(HOST_LOAD_1)},
    {"ldavg-5", "load_5", LOAD(HOST_LOAD_5)},
    {"ldavg-15", "load_15", LOAD(HOST_LOAD_15)},
    {},
};

static const struct counter_figure memory[] = {
    {"kbmemfree", "free_kib", LEVEL(HOST_FREE_KIB), true},
    {"kbavail", "available_kib", LEVEL(HOST_AVAILABLE_KIB), true},
    {"kbmemused", "used_kib", {1, ID(HOST_MEMORY_KIB), ID(HOST_AVAILABLE_KIB)}, true},
    {"%memused",
     "used_percent",
     {100, ID(HOST_MEMORY_KIB), ID(HOST_AVAILABLE_KIB), ID(HOST_MEMORY_KIB)}},
    {"kbbuffers", "buffers_kib", LEVEL(HOST_BUFFERS_KIB), true},
    {"kbcached", "cached_kib", LEVEL(HOST_CACHED_KIB), true},
    {"kbslab", "slab_kib", LEVEL(HOST_SLAB_KIB), true},
    {"kbdirty", "dirty_kib", LEVEL(HOST_DIRTY_KIB), true},
    {"kbswpused", "swap_used_kib", {1, ID(HOST_SWAP_KIB), ID(HOST_SWAP_FREE_KIB)}, true},
    {},
};

static const struct counter_figure paging[] = {
    {"pgpgin/s", "in_kib_per_s", RATE(HOST_PAGED_IN_KIB)},
    {"pgpgout/s", "out_kib_per_s", RATE(HOST_PAGED_OUT_KIB)},
    {"fault/s", "faults_per_s", RATE(HOST_FAULTS)},
    {"majflt/s", "major_faults_per_s", RATE(HOST_MAJOR_FAULTS)},
    {"pgscank/s", "kswapd_scans_per_s", RATE(HOST_SCANNED_BY_KSWAPD)},
    {"pgscand/s", "direct_scans_per_s", RATE(HOST_SCANNED_DIRECTLY)},
    {"pswpin/s", "swapped_in_per_s", RATE(HOST_SWAPPED_IN)},
    {"pswpout/s", "swapped_out_per_s", RATE(HOST_SWAPPED_OUT)},
    /* By the second, one kill in a merged window would round to none. */
    {"oomkill/h", "oom_kills_per_hour", SCALED_RATE(ID(HOST_OOM_KILLS), 3600)},
    {},
};

static const struct counter_figure disk[] = {
    {"tps", "operations_per_s", SCALED_RATE(DISK_OPERATIONS, 1)},
    {"rkB/s", "read_kib_per_s", SCALED_RATE(ID(DISK_READ_SECTORS), KIB_PER_SECTOR)},
    {"wkB/s", "written_kib_per_s", SCALED_RATE(ID(DISK_WRITTEN_SECTORS), KIB_PER_SECTOR)},
    {"r_await", "read_latency_ms", RATIO(ID(DISK_READ_MS), ID(DISK_READS))},
    {"w_await", "write_latency_ms", RATIO(ID(DISK_WRITE_MS), ID(DISK_WRITES))},
    {"await", "latency_ms", RATIO(DISK_TIMES, DISK_OPERATIONS)},
    {"aqu-sz", "queue_length", SCALED_RATE(ID(DISK_QUEUE_MS), 1e-3)},
    {"%util", "busy_percent", SCALED_RATE(ID(DISK_BUSY_MS), 0.1)},
    {},
};

static const struct counter_figure network[] = {
    {"rxpck/s", "packets_in_per_s", RATE(INTERFACE_PACKETS_IN)},
    {"txpck/s", "packets_out_per_s", RATE(INTERFACE_PACKETS_OUT)},
    {"rxkB/s", "in_kib_per_s", SCALED_RATE(ID(INTERFACE_BYTES_IN), 1.0 / 1024)},
    {"txkB/s", "out_kib_per_s", SCALED_RATE(ID(INTERFACE_BYTES_OUT), 1.0 / 1024)},
    {"rxerr/s", "errors_in_per_s", RATE(INTERFACE_ERRORS_IN)},
    {"txerr/s", "errors_out_per_s", RATE(INTERFACE_ERRORS_OUT)},
    {"rxdrop/s", "drops_in_per_s", RATE(INTERFACE_DROPS_IN)},
    {"txdrop/s", "drops_out_per_s", RATE(INTERFACE_DROPS_OUT)},
    {},
};

static const struct counter_figure tcp[] = {
    {"active/s", "active_opens_per_s", RATE(HOST_TCP_ACTIVE_OPENS)},
    {"passive/s", "passive_opens_per_s", RATE(HOST_TCP_PASSIVE_OPENS)},
    {"iseg/s", "segments_in_per_s", RATE(HOST_TCP_SEGMENTS_IN)},
    {"oseg/s", "segments_out_per_s", RATE(HOST_TCP_SEGMENTS_OUT)},
    {"retrans/s", "retransmits_per_s", RATE(HOST_TCP_RETRANSMITS)},
    {"atmptf/s", "failed_opens_per_s", RATE(HOST_TCP_FAILED_OPENS)},
    {"estres/s", "resets_per_s", RATE(HOST_TCP_RESETS)},
    {"estab", "established", LEVEL(HOST_TCP_ESTABLISHED), true},
    {},
};

static const struct counter_figure pressure[] = {
    {"%scpu", "cpu_some_percent", STALLED(HOST_CPU_SOME_US)},
    {"%sio", "io_some_percent", STALLED(HOST_IO_SOME_US)},
    {"%fio", "io_full_percent", STALLED(HOST_IO_FULL_US)},
    {"%smem", "memory_some_percent", STALLED(HOST_MEMORY_SOME_US)},
    {"%fmem", "memory_full_percent", STALLED(HOST_MEMORY_FULL_US)},
    {},
};

const struct counter_group counter_groups[COUNTER_GROUP_COUNT] = {
    [GROUP_CPU] = {"cpu", SCOPE_HOST, cpu},
    [GROUP_TASKS] = {"tasks", SCOPE_HOST, tasks},
    [GROUP_MEMORY] = {"memory", SCOPE_HOST, memory},
    [GROUP_PAGING] = {"paging", SCOPE_HOST, paging},
    [GROUP_DISK] = {"disk", SCOPE_DISK, disk},
    [GROUP_NETWORK] = {"network", SCOPE_INTERFACE, network},
    [GROUP_TCP] = {"tcp", SCOPE_HOST, tcp},
    [GROUP_PRESSURE] = {"pressure", SCOPE_HOST, pressure},
};

const struct counter_figure *counter_figure_named(enum counter_group_id group, const char *key)
{
    const struct counter_figure *figure = counter_groups[group].figures;

    while (strcmp(figure->key, key) != 0)
        figure++;
    return figure;
}

static uint64_t device_us(const struct counter_set *set, const struct counter_row *row)
{
    unsigned listed = row->scope == SCOPE_DISK ? HOST_DISKS_LISTED : HOST_INTERFACES_LISTED;
    uint64_t us = counter_row_get(counter_set_host(set), listed).us;

    if (strcmp(row->name, OTHER_DEVICES) == 0)
        return us;
    return us - LESSER(counter_row_get(row, DEVICE_UNKNOWN_US).sum, us);
}

static double sum_of_means(uint64_t ids, const struct counter_set *set,
                           const struct counter_row *row)
{
    double sum = 0;

    for (; ids; ids &= ids - 1) {
        struct counter counter = counter_row_get(row, __builtin_ctzll(ids));
        uint64_t us = row->scope == SCOPE_HOST ? counter.us : device_us(set, row);

        sum += us ? (double)counter.sum / (double)us : NAN;
    }
    return sum;
}

double counter_figure_value(const struct counter_figure *figure, const struct counter_set *set,
                            const struct counter_row *row)
{
    const struct counter_formula *formula = &figure->formula;
    bool is_utilisation = row->scope == SCOPE_DISK && formula->of == ID(DISK_BUSY_MS);
    double over = formula->over ? sum_of_means(formula->over, set, row) : 1;

    /* Several disks are busy at once, so their times add up to no share of anything. */
    if (!(over > 0) || (is_utilisation && strcmp(row->name, OTHER_DEVICES) == 0))
        return NAN;
    return formula->scale *
           (sum_of_means(formula->of, set, row) - sum_of_means(formula->less, set, row)) / over;
}

bool counters_have_gap(uint64_t earlier_end, uint64_t later_start)
{
    return later_start > earlier_end && later_start - earlier_end > 10 * NS_PER_MS;
}
