#include "os/cgroup_names.h"

#include <stdbool.h>
#include <string.h>

#include "base/macros.h"

struct name {
    const char *text;
    size_t length;
};

static bool take_suffix(struct name *name, const char *suffix)
{
    size_t length = strlen(suffix);

    if (name->length <= length || memcmp(name->text + name->length - length, suffix, length) != 0)
        return false;
    name->length -= length;
    return true;
}

static bool has_suffix(struct name name, const char *suffix)
{
    return take_suffix(&name, suffix);
}

static void take_unit(struct name name, struct cgroup_names *names)
{
    static const char *const kinds[] = {".service", ".scope", ".socket", ".mount", ".swap"};

    /* systemd puts this before a name that could be taken for one of the kernel's files. */
    if (name.text[0] == '_')
        name = (struct name){name.text + 1, name.length - 1};
    for (size_t i = 0; i < COUNT_OF(kinds); i++)
        if (has_suffix(name, kinds[i]) && name.length < sizeof(names->unit))
            memcpy(names->unit, name.text, name.length);
}

/*
 * With the systemd driver the name is RUNTIME-ID.scope. With cgroupfs it is ID or RUNTIME-ID, or
 * SLICE:RUNTIME:ID if the runtime was handed a name meant for systemd.
 */
static void take_container(struct name name, struct cgroup_names *names)
{
    static const char *const prefixes[] = {
        "", "docker-", "cri-containerd-", "nerdctl-", "crio-", "libpod-", "libpod-payload-",
    };

    take_suffix(&name, ".scope");
    if (name.length < CONTAINER_ID_LENGTH)
        return;

    size_t before = name.length - CONTAINER_ID_LENGTH;
    bool is_known = before && name.text[before - 1] == ':';

    for (size_t i = 0; i < COUNT_OF(prefixes); i++)
        is_known |= strlen(prefixes[i]) == before && memcmp(name.text, prefixes[i], before) == 0;
    if (is_known && strspn(name.text + before, "0123456789abcdef") == CONTAINER_ID_LENGTH)
        memcpy(names->container, name.text + before, CONTAINER_ID_LENGTH);
}

struct cgroup_names cgroup_names_of(const char *path)
{
    struct cgroup_names names = {};
    bool is_below_slices = false;

    while (*(path += strspn(path, "/"))) {
        struct name name = {path, strcspn(path, "/")};

        if (!is_below_slices && !has_suffix(name, ".slice")) {
            is_below_slices = true;
            take_unit(name, &names);
        }
        take_container(name, &names);
        path += name.length;
    }
    return names;
}
