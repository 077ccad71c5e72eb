#include "export/trace_notices.h"

#include <inttypes.h>

#include "base/cleanup.h"
#include "base/log.h"

static void list_traced_threads(const struct target *target, pid_t pid, pid_list *tids)
{
    AUTO_FREE char *directory = alloc_printf("/proc/%d/task", pid);

    if (target->follow == FOLLOW_NONE)
        ARRAY_PUSH(tids, pid);
    else
        procfs_list_numbers(directory, tids);
}

void trace_notice_attach(const struct target *target)
{
    ARRAY_FOREACH (pid, &target->pids) {
        CLEANUP(pid_list_free) pid_list tids = {};

        list_traced_threads(target, *pid, &tids);
        if (tids.count > 1)
            log_notice("Process %d attached with %zu threads", *pid, tids.count);
        else
            log_notice("Process %d attached", *pid);
    }
}

void trace_notice_thread(const struct thread_record *began)
{
    if (began->other_tid)
        log_notice("Process %u attached", began->header.tid);
}

void trace_notice_detach(const struct target *target, const struct trace *trace)
{
    CLEANUP(pid_list_free) pid_list tids = {};

    trace_list_threads(trace, &tids);
    /* Calls that are summed in the kernel come with no records of threads. */
    if (!tids.count)
        ARRAY_FOREACH (pid, &target->pids)
            list_traced_threads(target, *pid, &tids);
    ARRAY_FOREACH (tid, &tids) {
        struct process_status status;

        if (procfs_status(*tid, &status) == 0 && !status.is_exiting)
            log_notice("Process %d detached", *tid);
    }
}

void trace_notice_stacks(const struct trace *trace)
{
    uint64_t incomplete = trace->incomplete_stacks + trace->missing_stacks;

    if (trace->missing_stacks && !trace->frames.frames.count)
        log_warning("this trace holds no stacks; give -k with --save as well");
    else if (incomplete)
        log_warning("%" PRIu64 " of %" PRIu64 " stacks are incomplete; each ends with the reason",
                    incomplete, trace->shown_stacks);
}
