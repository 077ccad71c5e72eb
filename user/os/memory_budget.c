#include "os/memory_budget.h"

#include <errno.h>
#include <malloc.h>
#include <stdio.h>
#include <unistd.h>

#include "base/cleanup.h"
#include "base/log.h"
#include "os/procfs.h"

#define MIB (1UL << 20)
#define DEFAULT_TOTAL (256 * MIB)
#define DEFAULT_FOR_EACH_CPU (4 * MIB)
#define LEAST_RING (2 * MIB)
#define MOST_RING (8 * MIB)
#define MOST_POOL (64 * MIB)
#define USUAL_STACK_COPY (32 << 10)
/* Stack tables, walk slots and the buffer of mapping events. */
#define PROBE_FOR_EACH_CPU (640 << 10)
#define PROBE_SMALL_MAPS (2 * MIB)
/* Code, the kernel's symbols and the job that reads them. */
#define LEAST_FOR_PROCESS (48 * MIB)
/* Enough to open a file, so that small ones still have names when memory is short. */
#define LEAST_FOR_JOB (4 * MIB)
#define OWN_MAPPING_BYTES (256 << 10)

struct memory_budget memory_budget;

/* It holds a second of samples, even if each comes as a copy of its stack. */
static size_t ring_for(uint64_t samples_a_second)
{
    size_t bytes = LEAST_RING;

    while (bytes < MOST_RING && bytes / USUAL_STACK_COPY < samples_a_second)
        bytes *= 2;
    return bytes;
}

static struct memory_budget share_out(size_t total, size_t cpus, uint64_t frequency,
                                      unsigned stack_probes)
{
    struct memory_budget shares = {
        .total = total,
        /* The scheduler's probe shares the sampler's, and its rate is not known beforehand. */
        .ring = stack_probes > 1 ? MOST_RING : ring_for(frequency * cpus),
        .backlog = total / 32,
        .pool = LESSER(total / 32, MOST_POOL),
        .tables = total / 4,
        .reply = total / 8,
        .lines = total / 32,
        .jit_map = total / 8,
        .window = total / 32,
    };

    shares.kernel =
        shares.ring + shares.pool + stack_probes * (PROBE_SMALL_MAPS + cpus * PROBE_FOR_EACH_CPU);
    return shares;
}

int memory_budget_set(size_t total, uint64_t frequency, unsigned stack_probes)
{
    size_t cpus = GREATER(sysconf(_SC_NPROCESSORS_CONF), 1L);
    size_t enough = total = total ?: GREATER(DEFAULT_TOTAL, cpus * DEFAULT_FOR_EACH_CPU);

    while (enough < share_out(enough, cpus, frequency, stack_probes).kernel + LEAST_FOR_PROCESS)
        enough = (enough / MIB + 1) * MIB;
    if (enough > total)
        return log_error(ERANGE, "--max-memory is too low for %zu CPUs; give at least %zuM", cpus,
                         enough / MIB);
    memory_budget = share_out(total, cpus, frequency, stack_probes);
    /* So that a large table goes back to the system when it is freed. */
    mallopt(M_MMAP_THRESHOLD, OWN_MAPPING_BYTES);
    return 0;
}

size_t memory_budget_for_job(void)
{
    CLEANUP(strbuf_free) struct strbuf sizes = {};
    size_t resident = 0, from_files = 0;

    if (procfs_read(&sizes, "/proc/self/statm") == 0)
        sscanf(sizes.data, "%*u %zu %zu", &resident, &from_files);

    size_t taken = (resident - from_files) * getpagesize() + memory_budget.kernel +
                   memory_budget.reply + memory_budget.backlog;
    return GREATER(memory_budget.total - LESSER(taken, memory_budget.total), LEAST_FOR_JOB);
}
