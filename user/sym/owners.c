#include "sym/owners.h"

#include <string.h>

#include "base/cleanup.h"
#include "record/build.h"

struct known_cgroup {
    uint64_t id;
    uint64_t heard_at;
    char path[];
};

struct forgetting {
    struct owners *owners;
    uint64_t before;
    size_t at_least;
};

static void forget_if_old(void *value, void *context)
{
    struct known_cgroup *cgroup = value;
    struct forgetting *forgetting = context;

    if (!forgetting->at_least && cgroup->heard_at >= forgetting->before)
        return;
    forgetting->at_least -= forgetting->at_least > 0;
    free(idmap_remove(&forgetting->owners->cgroups, cgroup->id));
}

/* The names come leaf first. */
static void join_names(char *path, const char *names, size_t length)
{
    path[0] = '/';
    for (size_t at = 0; at < length;) {
        size_t size = strnlen(names + at, length - at - 1) + 1;
        char *slash = path + length - at - size;

        *slash = '/';
        memcpy(slash + 1, names + at, size - 1);
        at += size;
    }
}

void owners_learn(struct owners *owners, const struct cgroup_record *record)
{
    if (record->length >= CGROUP_PATH_SIZE)
        return;

    struct known_cgroup *cgroup = alloc_zeroed(1, sizeof(*cgroup) + record->length + sizeof("/"));

    cgroup->id = record->id;
    cgroup->heard_at = record->header.time;
    join_names(cgroup->path, record->names, record->length);
    owners->latest = GREATER(owners->latest, cgroup->heard_at);
    free(idmap_remove(&owners->cgroups, cgroup->id));
    if (idmap_count(&owners->cgroups) >= OWNERS_MAX_CGROUPS)
        idmap_visit(&owners->cgroups, forget_if_old,
                    &(struct forgetting){owners, .at_least = OWNERS_MAX_CGROUPS / 8});
    idmap_put(&owners->cgroups, cgroup->id, cgroup);
}

uint32_t owners_number(struct owners *owners, const struct raw_owner *owner,
                       struct strbuf *definitions)
{
    const struct known_cgroup *cgroup = idmap_get(&owners->cgroups, owner->cgroup);
    struct owner_record fixed = {{.kind = RECORD_OWNER}};
    struct strbuf *record = &owners->record;
    size_t known = intern_count(&owners->numbers);

    memcpy(fixed.process, owner->process, strnlen(owner->process, COMM_SIZE - 1));
    record->length = 0;
    record_append_named(record, &fixed, sizeof(fixed), cgroup ? cgroup->path : "");

    uint32_t number = intern(&owners->numbers, record->data, record->length);
    if (number == known)
        strbuf_add(definitions, record->data, record->length);
    return number;
}

void owners_start_afresh(struct owners *owners)
{
    /* No stack from before the last window is still to come. */
    uint64_t settled = TAKE_LEAVING(owners->latest_before, owners->latest);

    if (settled > 2 * CGROUP_RESEND_NS)
        idmap_visit(&owners->cgroups, forget_if_old,
                    &(struct forgetting){owners, settled - 2 * CGROUP_RESEND_NS});
    intern_free(&owners->numbers);
}

void owners_free(struct owners *owners)
{
    idmap_clear(&owners->cgroups, free);
    intern_free(&owners->numbers);
    strbuf_free(&owners->record);
}
