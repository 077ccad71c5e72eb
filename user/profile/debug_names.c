#include "profile/debug_names.h"

#include "base/log.h"
#include "elf/debuginfod.h"
#include "elf/names.h"
#include "os/isolate.h"
#include "record/build.h"
#include "sym/catalog.h"
#include "sym/late_names.h"

/* Longer than a download may take, since the job may have to fetch a file from dwz. */
#define DOWNLOADING_JOB_MS 150000

/* The frames of all modules with one build id. */
struct build {
    const struct profile_module *module;
    unsigned char id[BUILD_ID_MAX];
    size_t id_size;
    struct late_frames frames;
    struct debug_search search;
};

struct naming {
    struct record_sink sink;
    struct profile *profile;
    struct catalog catalog;
    struct interner build_ids;
    ARRAY(struct build) builds;
};

static struct build *build_of(struct naming *naming, const struct profile_module *module)
{
    uint32_t index = intern(&naming->build_ids, module->build_id, strlen(module->build_id));

    if (index < naming->builds.count)
        return &naming->builds.items[index];

    struct build *build = ARRAY_PUSH(&naming->builds, {module});
    for (const char *at = module->build_id; *at; at += 2)
        build->id[build->id_size++] = strtoul((char[]){at[0], at[1], '\0'}, NULL, 16);
    return build;
}

static void gather_frames(struct naming *naming)
{
    const struct profile *profile = naming->profile;

    for (size_t i = 0; i < profile->places.count; i++) {
        const struct profile_place *place = &profile->places.items[i];
        const struct profile_module *module = &profile->modules.items[place->module];
        bool has_name = place->symbol != NO_SYMBOL && *profile->symbols.items[place->symbol].name;

        if (module->has_file_addresses && *module->build_id && !(has_name && place->level_count))
            ARRAY_PUSH(&build_of(naming, module)->frames.all, {place->address, i, has_name});
    }
}

/* Fails with -EBADMSG, and still replies, if the symbols are malformed. */
static int find_names(void *context, struct isolate_reply *reply)
{
    const struct build *build = context;
    CLEANUP(binary_free_p) struct binary *file = NULL;
    CLEANUP(symbol_table_free) struct symbol_table symbols = {};

    if (debug_file_open_by_id(build->id, build->id_size, &build->search, &file) < 0)
        return -ENOENT;

    int error = names_read(file, &build->search, &symbols);
    late_names_find(file, &build->search, &symbols, &build->frames, &reply->bytes);
    return error;
}

/* The download is made here, so that a server that does not answer is waited for only once. */
static int run_job(struct build *build, struct isolate_reply *reply)
{
    struct isolate_job job = {find_names, build};
    bool may_download = TAKE_LEAVING(build->search.debuginfod, false);
    int error = isolate_run(&job, reply);

    if (error != -ENOENT || !may_download)
        return error;

    AUTO_FREE char *cached = debuginfod_fetch(build->id, build->id_size);
    if (!cached)
        return -ENOENT;
    build->search.debuginfod = true;
    job.stall_ms = job.total_ms = DOWNLOADING_JOB_MS;
    isolate_reply_free(reply);
    *reply = ISOLATE_NO_REPLY;
    return isolate_run(&job, reply);
}

static bool lacks_names(const struct build *build)
{
    ARRAY_FOREACH (frame, &build->frames.all)
        if (!frame->has_name)
            return true;
    return false;
}

static int name_build(struct naming *naming, struct build *build)
{
    CLEANUP(isolate_reply_free) struct isolate_reply reply = ISOLATE_NO_REPLY;
    struct strbuf *records = &naming->catalog.definitions;

    late_frames_sort(&build->frames);

    int error = run_job(build, &reply);
    records->length = 0;
    error = late_names_apply(&naming->catalog, &build->frames, &reply.bytes) ?: error;
    if (error == -ENOENT && lacks_names(build))
        log_notice("found no debug file for %s; it needs one with build id %s", build->module->path,
                   build->module->build_id);
    else if (error && error != -ENOENT)
        late_names_warn(build->module->path, error);
    return record_send_all(records->data, records->length, &naming->sink);
}

static int add_record(struct record_sink *sink, const struct record_header *record)
{
    return profile_add(CONTAINER_OF(sink, struct naming, sink)->profile, record);
}

int profile_add_debug_names(struct profile *profile, const struct debug_search *search)
{
    struct naming naming = {
        .sink.accept = add_record,
        .profile = profile,
        .catalog.symbols.forgotten = profile->symbols.count,
        .catalog.strings.forgotten = profile->texts.count,
    };
    int error = 0;

    gather_frames(&naming);
    ARRAY_FOREACH (build, &naming.builds) {
        build->search = *search;
        error = error ?: name_build(&naming, build);
        ARRAY_FREE(&build->frames.all);
    }
    ARRAY_FREE(&naming.builds);
    intern_free(&naming.build_ids);
    catalog_free(&naming.catalog);
    return error;
}
