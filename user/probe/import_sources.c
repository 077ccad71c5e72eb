#include "probe/import_sources.h"

#include "elf/symbols.h"
#include "os/same_file.h"
#include "sites/call_filter.h"

#define LIBC_SONAME "libc.so.6"

static const char *variable_in(const struct strbuf *environment, const char *name)
{
    size_t length = strlen(name);

    for (size_t at = 0; at < environment->length; at += strlen(environment->data + at) + 1)
        if (!strncmp(environment->data + at, name, length) && environment->data[at + length] == '=')
            return environment->data + at + length + 1;
    return NULL;
}

static void find_libraries(struct import_sources *sources)
{
    const struct target *target = sources->target;
    AUTO_FREE char *program = alloc_printf("/proc/%d/exe", sources->pid);
    CLEANUP(strbuf_free) struct strbuf environment = {};

    if (sources->pid == target->child && is_same_file(program, "/proc/self/exe"))
        start_libraries_find(
            target->program,
            (struct loader_environment){target_command_variable(target, "LD_LIBRARY_PATH"),
                                        target_command_variable(target, "LD_PRELOAD")},
            &sources->libraries);
    else if (procfs_read(&environment, "/proc/%d/environ", sources->pid) == 0)
        start_libraries_find(
            program,
            (struct loader_environment){variable_in(&environment, "LD_LIBRARY_PATH"),
                                        variable_in(&environment, "LD_PRELOAD")},
            &sources->libraries);
}

static void add_exports(struct import_sources *sources, const char *path)
{
    AUTO_FREE char *theirs =
        alloc_printf("/proc/%d/%s/%s", sources->pid, *path == '/' ? "root" : "cwd", path);
    CLEANUP(binary_free_p) struct binary *binary = NULL;
    CLEANUP(symbol_table_free) struct symbol_table table = {};

    /* In a container the same path can be another version of the library. */
    if (!is_same_file(path, theirs) || binary_open(path, &binary))
        return;

    bool is_used = sources->includes_libc || strcmp(soname_of(binary, path), LIBC_SONAME) != 0;
    symbols_add(binary, SHT_DYNSYM, &table);
    ARRAY_FOREACH (symbol, &table.symbols) {
        const char *name = symbol_name(&table, symbol);

        if (intern(&sources->names, name, strlen(name)) == sources->paths.count)
            ARRAY_PUSH(&sources->paths, is_used ? path : NULL);
    }
}

const char *import_sources_find(struct import_sources *sources, pid_t pid, const char *name)
{
    if (sources->pid != pid) {
        import_sources_forget(sources);
        sources->pid = pid;
        find_libraries(sources);
        ARRAY_FOREACH (path, &sources->libraries)
            add_exports(sources, *path);
    }

    uint32_t id = intern(&sources->names, name, strcspn(name, "@"));
    if (id == sources->paths.count)
        ARRAY_PUSH(&sources->paths, NULL);
    return sources->paths.items[id];
}

void import_sources_forget(struct import_sources *sources)
{
    path_list_free(&sources->libraries);
    intern_free(&sources->names);
    ARRAY_FREE(&sources->paths);
    *sources = (struct import_sources){sources->target, sources->includes_libc};
}
