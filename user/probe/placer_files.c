#include "probe/placer_files.h"

#include <bpf/libbpf.h>
#include <errno.h>
#include <sys/mman.h>

#include "base/log.h"

/* Classic uprobes are slow to detach. Past this many we give up times to use fewer. */
#define CLASSIC_SITES_WANTED 128

struct placed_file *placed_files_find(const struct placed_files *files, int fd)
{
    struct stat status;

    if (fstat(fd, &status) < 0)
        return NULL;
    ARRAY_FOREACH (known, &files->all)
        if (program_is_file(&(*known)->program, &status))
            return *known;
    return NULL;
}

static int check_room(const struct placed_files *files, const struct probed_file *file)
{
    if (!files->site_limit ||
        (file->plan.sites.count <= files->site_limit - files->site_count &&
         file->plan.functions.count <= files->function_limit - files->function_count))
        return 0;
    return log_error(E2BIG,
                     "cannot probe %s: the room for files that load after the start is used up; "
                     "choose fewer functions, or attach with -p once it is loaded",
                     file->path);
}

static int plan(struct placed_files *files, struct probed_file *file)
{
    int error = files->client->choose(files->client, file);

    if (error || (!file->request.places.count && !file->request.wants_import))
        return error;
    error =
        site_plan(file->binary, file->path, &file->request, &file->plan) ?: check_room(files, file);
    if (error)
        site_plan_free(&file->plan);
    files->site_count += file->plan.sites.count;
    files->function_count += file->plan.functions.count;
    return error;
}

struct placed_file *placed_files_add(struct placed_files *files, struct program *program,
                                     bool is_program)
{
    struct placed_file *placed = placed_files_find(files, program->binary->fd);

    if (placed || files->all.count == PLACER_FILES_MAX) {
        program_free(program);
        return placed;
    }
    placed = *ARRAY_PUSH(&files->all, NEW(struct placed_file));
    placed->program = TAKE_LEAVING(*program, (struct program){});
    placed->first_site = files->site_count;
    placed->file =
        (struct probed_file){placed->program.name, placed->program.binary, placed->program.pid,
                             .first_function = files->function_count};
    placed->file.request.is_program = is_program;
    placed->file.request.site_budget =
        files->multi ? SIZE_MAX
                     : CLASSIC_SITES_WANTED - LESSER(files->site_count, CLASSIC_SITES_WANTED);
    placed->error = plan(files, &placed->file);
    placed->refused = alloc_zeroed(placed->file.plan.sites.count, sizeof(bool));
    return placed;
}

void placed_files_size(struct placed_files *files, struct bpf_map *sites, __u32 spare_functions)
{
    files->site_limit = files->site_count + PLACER_SPARE_SITES;
    files->function_limit = files->function_count + spare_functions;
    bpf_map__set_max_entries(sites, files->site_limit);
}

int placed_files_map(struct placed_files *files, const struct bpf_map *sites)
{
    void *mapped = mmap(NULL, files->site_limit * sizeof(*files->sites), PROT_READ | PROT_WRITE,
                        MAP_SHARED, bpf_map__fd(sites), 0);

    if (mapped == MAP_FAILED)
        return log_error(errno, "cannot %s: %m; free some memory", files->client->purpose);
    files->sites = mapped;
    return 0;
}

int placed_file_enter_kernel(struct placed_files *files, struct placed_file *placed)
{
    struct probed_file *file = &placed->file;
    struct call_site *site = files->sites + placed->first_site;

    if (placed->error || TAKE_LEAVING(placed->is_in_kernel, true))
        return placed->error;
    ARRAY_FOREACH (planned, &file->plan.sites) {
        *site = planned->site;
        site->function += file->first_function;
        site->place += file->first_function;
        site++;
    }
    if (files->client->prepare)
        placed->error = files->client->prepare(files->client, file);
    return placed->error;
}

static void note_refusal(struct placed_file *placed, size_t index)
{
    struct site_plan *plan = &placed->file.plan;
    const struct call_site *site = &plan->sites.items[index].site;

    placed->refused[index] = true;
    if (site->kind != SITE_NO_CALL)
        ARRAY_PUSH(&plan->unseen, plan->functions.items[site->function]);
    if (site->flags & (SITE_ENTERS | SITE_REACHES))
        ARRAY_PUSH(&plan->unseen, plan->functions.items[site->place]);
}

static __u32 semaphore_of(const struct probed_file *file, size_t index)
{
    const struct call_site *site = &file->plan.sites.items[index].site;

    return site->flags & SITE_REACHES ? file->request.places.items[site->place].semaphore : 0;
}

int placed_file_attach(const struct placed_files *files, struct placed_file *placed, bool shared,
                       pid_t pid, struct uprobe_set *set)
{
    const struct site_plan *plan = &placed->file.plan;
    ARRAY(struct uprobe_point) points = {};

    for (size_t i = 0; i < plan->sites.count; i++)
        if (!!(plan->sites.items[i].site.flags & SITE_SHARED) == shared && !placed->refused[i])
            ARRAY_PUSH(&points, {plan->sites.items[i].offset, placed->first_site + i,
                                 semaphore_of(&placed->file, i)});

    int error = uprobe_attach(set, files->on_site, placed->file.binary->fd, pid, points.items,
                              points.count);
    ARRAY_FOREACH (point, &points)
        if (point->refused)
            note_refusal(placed, point->cookie - placed->first_site);
    ARRAY_FREE(&points);
    return error;
}

void placed_files_free(struct placed_files *files)
{
    if (files->sites)
        munmap(files->sites, files->site_limit * sizeof(*files->sites));
    ARRAY_FOREACH (each, &files->all) {
        struct placed_file *placed = *each;

        site_plan_free(&placed->file.plan);
        ARRAY_FREE(&placed->file.request.places);
        program_free(&placed->program);
        free(placed->refused);
        free(placed);
    }
    ARRAY_FREE(&files->all);
}
