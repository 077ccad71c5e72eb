#include "profile/owner_filter.h"

#include <errno.h>
#include <strings.h>

#include "base/cleanup.h"
#include "base/log.h"
#include "os/cgroup.h"

typedef bool name_test(const char *value, const char *name);

/* Returns what follows `ancestor` in `path`, or NULL. Spare slashes do not count. */
static const char *path_below(const char *path, const char *ancestor)
{
    for (;;) {
        path += strspn(path, "/");
        ancestor += strspn(ancestor, "/");

        size_t length = strcspn(ancestor, "/");
        if (!length)
            return path;
        if (strcspn(path, "/") != length || strncmp(path, ancestor, length) != 0)
            return NULL;
        path += length;
        ancestor += length;
    }
}

/* The usual mount points count too, since a store may have come from another machine. */
static void strip_mount_points(struct interner *paths, const struct interner *typed)
{
    AUTO_FREE char *own = intern_count(typed) ? cgroup_mount_point() : NULL;
    const char *points[] = {"/sys/fs/cgroup/unified", own ?: "/sys/fs/cgroup", "/sys/fs/cgroup"};

    for (size_t i = 0; i < intern_count(typed); i++) {
        const char *path = intern_bytes(typed, i), *rest = NULL;

        for (size_t j = 0; !rest && j < COUNT_OF(points); j++)
            rest = path_below(path, points[j]);
        intern_string(paths, rest ?: path);
    }
}

static bool is_process(const char *process, const char *name)
{
    return *process && strncmp(process, name, COMM_SIZE - 1) == 0;
}

static bool is_in_cgroup(const char *cgroup, const char *ancestor)
{
    return *cgroup && path_below(cgroup, ancestor);
}

/* Any level counts, as it does for a target, so this finds slices and a user's units too. */
static bool is_in_unit(const char *cgroup, const char *unit)
{
    AUTO_FREE char *levels = alloc_string(cgroup);

    for (char *rest = levels, *level; (level = strsep(&rest, "/"));)
        if (cgroup_is_unit(level, unit))
            return true;
    return false;
}

static bool is_container(const char *container, const char *prefix)
{
    return strncasecmp(container, prefix, strlen(prefix)) == 0;
}

static bool passes(const struct interner *names, name_test *test, const char *value)
{
    for (size_t i = 0; i < intern_count(names); i++)
        if (test(value, intern_bytes(names, i)))
            return true;
    return !intern_count(names);
}

static int check_unambiguous(const struct profile *profile, const char *prefix)
{
    const char *found = NULL;

    ARRAY_FOREACH (owner, &profile->owners) {
        if (!is_container(owner->container, prefix))
            continue;
        if (found && found != owner->container)
            return log_error(EINVAL, "--container %s fits both %s and %s; give more of the id",
                             prefix, found, owner->container);
        found = owner->container;
    }
    return 0;
}

int owner_filter_mark(const struct owner_filter *filter, const struct profile *profile,
                      bool *is_kept)
{
    CLEANUP(intern_free) struct interner cgroups = {};

    is_kept[0] = !intern_count(&filter->processes) && !intern_count(&filter->cgroups) &&
                 !intern_count(&filter->units) && !intern_count(&filter->containers);
    if (!is_kept[0] && !profile->owners.count && profile->samples.count)
        return log_error(EINVAL, "the profile does not hold process names or cgroups, as an "
                                 "agent's store does; use --comms or --pid");
    for (size_t i = 0; i < intern_count(&filter->containers); i++)
        if (check_unambiguous(profile, intern_bytes(&filter->containers, i)))
            return -EINVAL;
    strip_mount_points(&cgroups, &filter->cgroups);
    for (size_t i = 0; i < profile->owners.count; i++) {
        const struct profile_owner *owner = &profile->owners.items[i];

        is_kept[i + 1] = passes(&filter->processes, is_process, owner->process) &&
                         passes(&cgroups, is_in_cgroup, owner->cgroup) &&
                         passes(&filter->units, is_in_unit, owner->cgroup) &&
                         passes(&filter->containers, is_container, owner->container);
    }
    return 0;
}

void owner_filter_free(struct owner_filter *filter)
{
    intern_free(&filter->processes);
    intern_free(&filter->cgroups);
    intern_free(&filter->units);
    intern_free(&filter->containers);
}
