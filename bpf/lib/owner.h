/* Takes a task's process name and cgroup. user/sym/owners.h is the other side. */
#pragma once

#include "cgroup.h"
#include "lib/pid.h"
#include "lib/ring.h"
#include "sonde/cgroup_record.h"
#include "sonde/profile_record.h"

#define SENT_SETS 1024
#define SENT_WAYS 4
#define PERIOD_BITS 16

/* A cgroup's id above the period in which it was sent. No lock, since a sampler runs in an NMI. */
static __u64 sent_cgroups[SENT_SETS][SENT_WAYS];

static __always_inline void owner_read(struct raw_owner *owner, struct task_struct *task)
{
    owner->cgroup = task->cgroups->dfl_cgrp->kn->id;
    bpf_probe_read_kernel(owner->process, COMM_SIZE, task->group_leader->comm);
}

/* Returns where the next name goes. */
__noinline __u64 cgroup_add_name(char (*names)[CGROUP_PATH_SIZE + CGROUP_NAME_SIZE], __u64 at,
                                 __u64 cgroup)
{
    const char *name = BPF_CORE_READ((struct cgroup___cgroup *)cgroup, kn, name);

    if (!names || at >= CGROUP_PATH_SIZE)
        return CGROUP_PATH_SIZE;

    long size = bpf_probe_read_kernel_str(&(*names)[at], CGROUP_NAME_SIZE, name);
    return size > 0 ? at + size : CGROUP_PATH_SIZE;
}

static __always_inline bool cgroup_send(struct cgroup___cgroup *cgroup, __u64 id, __u64 now)
{
    struct cgroup_record *record = bpf_ringbuf_reserve(&ring, sizeof(*record), 0);
    __u64 length = 0;

    if (!record)
        return false;
    record->header = (struct record_header){RECORD_CGROUP, 0, sizeof(*record), now};
    record->id = id;
    record->length = CGROUP_PATH_SIZE;
    for (int depth = 0; depth <= CGROUP_MAX_DEPTH; depth++) {
        struct cgroup___cgroup *parent = cgroup_parent(cgroup);

        if (!parent) {
            record->length = length;
            break;
        }
        length = cgroup_add_name(&record->names, length, (__u64)cgroup);
        cgroup = parent;
    }
    bpf_ringbuf_submit(record, ring_wakeup_flag());
    return true;
}

/* Sends the path of the task's cgroup, unless it was sent lately. A full ring puts that off. */
__noinline int cgroup_announce(__u64 task, __u64 id, __u64 now)
{
    __u16 period = now / CGROUP_RESEND_NS;
    __u64 entry = id << PERIOD_BITS | period, spare = now % SENT_WAYS;
    __u64 *set = sent_cgroups[id % SENT_SETS];

    for (int way = 0; way < SENT_WAYS; way++) {
        if (set[way] == entry)
            return 0;
        if ((__u16)set[way] != period || !set[way])
            spare = way;
    }

    struct cgroup___cgroup *cgroup = BPF_CORE_READ((struct task_struct *)task, cgroups, dfl_cgrp);
    barrier_var(spare);
    /* The task may have been moved just now. */
    if (BPF_CORE_READ(cgroup, kn, id) == id && cgroup_send(cgroup, id, now))
        set[spare % SENT_WAYS] = entry;
    return 0;
}

const volatile bool takes_owners;

static __always_inline void owner_take(struct raw_owner *owner, struct task_struct *task)
{
    if (!takes_owners)
        return;
    owner_read(owner, task);
    cgroup_announce(address_of(task), owner->cgroup, bpf_ktime_get_ns());
}
