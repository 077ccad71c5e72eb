#include "procs/processes.h"

#include <errno.h>
#include <signal.h>

#include "base/clock.h"
#include "record/build.h"

/* It stands for a pid rather than a process: after reuse, the old mappings are simply the past. */
struct process {
    uint32_t pid;
    struct ancestors ancestors;
    struct idmap live_tids;
    struct address_space space;
};

struct forgetting {
    struct processes *processes;
    uint64_t time;
};

static struct process *process_for(struct processes *processes, uint32_t pid)
{
    struct process *process = idmap_get(&processes->by_pid, pid);

    if (!process) {
        process = NEW(struct process);
        process->pid = pid;
        idmap_put(&processes->by_pid, pid, process);
    }
    return process;
}

static void process_free(void *value)
{
    struct process *process = value;

    idmap_clear(&process->live_tids, NULL);
    address_space_free(&process->space);
    free(process);
}

static struct process *begin_afresh(struct processes *processes, const struct record_header *record)
{
    struct process *process = process_for(processes, record->pid);

    address_space_clear(&process->space, record->time);
    idmap_clear(&process->live_tids, NULL);
    idmap_put(&process->live_tids, record->tid, process);
    return process;
}

static struct ancestors ancestors_from(const struct processes *processes, uint32_t parent_pid)
{
    const struct process *parent = idmap_get(&processes->by_pid, parent_pid);
    struct ancestors ancestors = {{parent_pid}};

    for (size_t i = 1; parent && i < MAX_ANCESTORS; i++)
        ancestors.pids[i] = parent->ancestors.pids[i - 1];
    return ancestors;
}

static void apply_fork(struct processes *processes, const struct fork_record *fork)
{
    const struct record_header *header = &fork->header;

    if (header->pid == fork->parent_pid) {
        struct process *process = process_for(processes, header->pid);

        idmap_put(&process->live_tids, header->tid, process);
        return;
    }

    struct process *child = begin_afresh(processes, header);
    const struct address_space *parent = processes_space_of(processes, fork->parent_pid);

    child->ancestors = ancestors_from(processes, fork->parent_pid);
    ARRAY_FOREACH (mapping, &parent->live) {
        struct mapping copy = *mapping;

        copy.from = header->time;
        address_space_map(&child->space, copy);
    }
}

static void apply_exit(struct processes *processes, const struct record_header *record)
{
    struct process *process = idmap_get(&processes->by_pid, record->pid);

    if (process && idmap_remove(&process->live_tids, record->tid) &&
        !idmap_count(&process->live_tids))
        address_space_clear(&process->space, record->time);
}

static void apply_mapping(struct processes *processes, const struct mapping_record *record)
{
    struct process *process = process_for(processes, record->header.pid);
    struct mapping mapping = {
        .start = record->start,
        .end = record->start + record->size,
        .offset = record->offset,
        .from = record->header.time,
        .file = mapped_files_get(&processes->files, record, &process->ancestors),
    };

    address_space_map(&process->space, mapping);
}

bool processes_apply(struct processes *processes, const struct record_header *record)
{
    switch (record->kind) {
    case RECORD_MAPPING:
        apply_mapping(processes, (const void *)record);
        return true;
    case RECORD_FORK:
        apply_fork(processes, (const void *)record);
        return true;
    case RECORD_EXEC:
        begin_afresh(processes, record);
        return true;
    case RECORD_EXIT:
        apply_exit(processes, record);
        return true;
    default:
        return false;
    }
}

void processes_open_early(struct processes *processes, const struct mapping_record *mapping)
{
    const struct process *process = idmap_get(&processes->by_pid, mapping->header.pid);

    if (mapping->inode && !mapped_files_suspect_stall(&processes->files, mapping->device))
        mapped_files_get(&processes->files, mapping,
                         process ? &process->ancestors : &(struct ancestors){});
    if (processes->seen_early)
        processes->seen_early(processes, mapping);
}

const struct address_space *processes_space_of(const struct processes *processes, uint32_t pid)
{
    static const struct address_space nothing;
    const struct process *process = idmap_get(&processes->by_pid, pid);

    return process ? &process->space : &nothing;
}

/* An exec leaves it one thread, whose exit is then the last. */
static void end_if_gone(void *value, void *records)
{
    const struct process *process = value;
    struct record_header record = {.pid = process->pid, .tid = process->pid};

    if ((!idmap_count(&process->live_tids) && !process->space.live.count) ||
        (pid_t)process->pid <= 0 || kill((pid_t)process->pid, 0) == 0 || errno != ESRCH)
        return;
    record.time = clock_now_ns();
    record.kind = RECORD_EXEC;
    record_append(records, &record, sizeof(record), NULL, 0);
    record.kind = RECORD_EXIT;
    record_append(records, &record, sizeof(record), NULL, 0);
}

void processes_find_gone(const struct processes *processes, struct strbuf *records)
{
    idmap_visit(&processes->by_pid, end_if_gone, records);
}

static void forget_past_of(void *value, void *context)
{
    const struct forgetting *forgetting = context;
    struct process *process = value;

    address_space_forget(&process->space, forgetting->time);
    if (!idmap_count(&process->live_tids) && !process->space.live.count &&
        !process->space.retired.count)
        process_free(idmap_remove(&forgetting->processes->by_pid, process->pid));
}

void processes_forget(struct processes *processes, uint64_t time)
{
    idmap_visit(&processes->by_pid, forget_past_of, &(struct forgetting){processes, time});
    mapped_files_trim(&processes->files);
}

void processes_free(struct processes *processes)
{
    idmap_clear(&processes->by_pid, process_free);
    mapped_files_free(&processes->files);
}
