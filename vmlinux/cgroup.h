/* A task's place in the v2 hierarchy. Only the programs that use these pay for relocating them. */
#pragma once

#include "kernel.h"

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

struct kernfs_node___cgroup {
    const char *name;
    __u64 id;
};

struct cgroup_subsys_state___cgroup {
    struct cgroup_subsys_state___cgroup *parent;
};

struct cgroup___cgroup {
    struct cgroup_subsys_state___cgroup self;
    struct kernfs_node___cgroup *kn;
};

struct css_set___cgroup {
    struct cgroup___cgroup *dfl_cgrp;
};

#pragma clang attribute pop

/* NULL for the root. It reads only through a cgroup, as each other type is a search at start-up. */
static __always_inline struct cgroup___cgroup *cgroup_parent(struct cgroup___cgroup *cgroup)
{
    char *self = (char *)BPF_CORE_READ(cgroup, self.parent);

    return self ? (void *)(self - bpf_core_field_offset(cgroup->self)) : NULL;
}
