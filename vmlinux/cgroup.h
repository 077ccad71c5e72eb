/* A task's place in the v2 hierarchy. Only the programs that use these pay for relocating them. */
#pragma once

#include "kernel.h"

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

struct kernfs_node___cgroup {
    const char *name;
    __u64 id;
};

struct cgroup_subsys_state___cgroup {
    struct cgroup___cgroup *cgroup;
    struct cgroup_subsys_state___cgroup *parent;
};

struct cgroup___cgroup {
    struct cgroup_subsys_state___cgroup self;
    struct kernfs_node___cgroup *kn;
};

struct css_set___cgroup {
    struct cgroup___cgroup *dfl_cgrp;
};

struct task_struct___cgroup {
    struct css_set___cgroup *cgroups;
};

#pragma clang attribute pop
