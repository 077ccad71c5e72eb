#include "sym/pending_lines.h"

#include "sym/catalog.h"

struct pending_file {
    struct mapped_file *file;
    struct late_frames frames;
};

static void pending_file_free(void *value)
{
    struct pending_file *entry = value;

    ARRAY_FREE(&entry->frames.all);
    free(entry);
}

void pending_lines_add(struct pending_lines *pending, struct mapped_file *file,
                       struct late_frame frame)
{
    struct pending_file *entry = idmap_get(&pending->by_serial, file->serial);

    if (!entry) {
        entry = NEW(struct pending_file);
        entry->file = file;
        idmap_put(&pending->by_serial, file->serial, entry);
    }
    ARRAY_PUSH(&entry->frames.all, frame);
    pending->count++;
}

static int find_lines(const struct binary *binary, void *context, struct strbuf *reply)
{
    const struct pending_file *entry = context;
    struct debug_search search = mapped_file_debug_search(entry->file);

    late_names_find(binary, &search, NULL, &entry->frames, reply);
    return 0;
}

void pending_lines_look_up(struct catalog *catalog, struct mapped_file *file)
{
    struct pending_file *entry = idmap_remove(&catalog->pending.by_serial, file->serial);
    CLEANUP(strbuf_free) struct strbuf reply = {};

    if (!entry)
        return;
    late_frames_sort(&entry->frames);

    int error = mapped_file_run(file, find_lines, entry, &reply);
    error = error ?: late_names_apply(catalog, &entry->frames, &reply);
    if (error && !file->is_unreadable && mapped_file_claim_warning(file))
        late_names_warn(file->path, error);
    catalog->pending.count -= entry->frames.all.count;
    pending_file_free(entry);
}

static void look_up_entry(void *entry, void *catalog)
{
    pending_lines_look_up(catalog, ((struct pending_file *)entry)->file);
}

void pending_lines_look_up_all(struct catalog *catalog)
{
    idmap_visit(&catalog->pending.by_serial, look_up_entry, catalog);
}

void pending_lines_free(struct pending_lines *pending)
{
    idmap_clear(&pending->by_serial, pending_file_free);
}
