/* Numbers the owners of stacks, and keeps the paths of cgroups that bpf/lib/owner.h has sent. */
#pragma once

#include "base/idmap.h"
#include "base/intern.h"
#include "base/strbuf.h"
#include "sonde/cgroup_record.h"
#include "sonde/profile_record.h"

/* Past this many, the cgroup that was heard of longest ago is forgotten, and so is unknown. */
#define OWNERS_MAX_CGROUPS 16384

/* All zeroes is an empty one. */
struct owners {
    struct idmap cgroups;           /* by id, the one heard of longest ago first */
    uint64_t latest, latest_before; /* when one was last heard of: by now, and by the last window */
    struct interner numbers;
    struct strbuf record;
};

void owners_learn(struct owners *owners, const struct cgroup_record *record);

/* Appends the owner's definition the first time. */
uint32_t owners_number(struct owners *owners, const struct raw_owner *owner,
                       struct strbuf *definitions);

/* Numbers from 0 again, and forgets the cgroups that a probe would send again if it met them. */
void owners_start_afresh(struct owners *owners);
void owners_free(struct owners *owners);
