#include "agent/store.h"

#include <errno.h>
#include <fcntl.h>

#include "agent/store_intake.h"
#include "agent/store_state.h"
#include "base/cleanup.h"
#include "base/clock.h"
#include "base/log.h"

/* Beyond twice a window's size, the most that one append gives up to a full disk. */
#define EVICTION_ALLOWANCE (256 << 10)
#define FULL_SYMBOLS_SIZE (32ULL << 20)

DEFINE_CLEANUP(struct store *, store_close)

/* The start of the kernel's random boot id, or 0. */
static uint64_t read_boot(void)
{
    AUTO_FCLOSE FILE *file = fopen("/proc/sys/kernel/random/boot_id", "re");
    char text[16];

    return file && fgets(text, sizeof(text), file) ? strtoull(text, NULL, 16) : 0;
}

/* Of the time between two boots, only that since the second is sure to have passed. */
static void advance_time(struct store *store, bool is_same_boot)
{
    const struct store_options *options = &store->options;
    uint64_t now = options->uptime_ns ? options->uptime_ns() : clock_read_ns(CLOCK_BOOTTIME);

    store->store_time += is_same_boot ? now - LESSER(store->uptime, now) : now;
    store->uptime = now;
}

static int find_window(struct store *store, struct store_sequences name, uint64_t *boot)
{
    CLEANUP(store_window_free) struct store_window_file file = {};
    int error = store_window_read(&store->folder, name, 0, &file);
    struct stat status = {};

    if (error && error != -EBADMSG && error != -EIO)
        return log_error(error, "cannot read %s/%s: %m", store->folder.path,
                         store_name_window(name).text);
    if (error) {
        store_window_warn(&store->folder, name, error);
        store->stats.damaged++;
        /* It expires with the window before it. */
        file.header = (struct store_window_header){
            .first = name.first, .last = name.last, .store_time = store->store_time};
        file.references.count = 0;
    } else {
        store->store_time = file.header.store_time;
        store->uptime = file.header.uptime;
        *boot = file.header.boot;
    }
    fstatat(store->folder.fd, store_name_window(name).text, &status, AT_SYMLINK_NOFOLLOW);
    ARRAY_PUSH(&store->windows, store_note_window(store, &file, status.st_size))->is_damaged =
        error;
    store->stats.last_sequence = name.last;
    return 0;
}

/* A damaged window must not take sound parts with it. */
static bool is_broken_merge(struct store *store, struct store_sequences name)
{
    CLEANUP(store_window_free) struct store_window_file file = {};
    int error = store_window_read(&store->folder, name, STORE_ALL_SECTIONS, &file);

    if (error != -EBADMSG)
        return false;
    store_window_warn(&store->folder, name, error);
    store->stats.damaged++;
    return true;
}

/* Learns what is there, and clears away what a killed agent left half done. */
static int take_stock(struct store *store)
{
    CLEANUP(store_listing_free) struct store_listing listing = {};
    int error = store_folder_list(&store->folder, &listing);
    uint64_t boot = store->boot;

    if (error)
        return error;
    unlinkat(store->folder.fd, STORE_NEW_WINDOW, 0);
    unlinkat(store->folder.fd, STORE_NEW_MERGE, 0);
    ARRAY_FOREACH (name, &listing.windows) {
        if (name->last <= store->stats.last_sequence ||
            (store_listing_has_parts(&listing, name) && is_broken_merge(store, *name)))
            unlinkat(store->folder.fd, store_name_window(*name).text, 0);
        else if ((error = find_window(store, *name, &boot)))
            return error;
    }
    ARRAY_FOREACH (name, &listing.symbols)
        store_symbols_release(&store->symbols,
                              store_symbols_hold(&store->symbols, (struct store_reference){*name}));
    advance_time(store, boot == store->boot);
    store->run = store->stats.last_sequence + 1;
    return 0;
}

int store_open(struct store **opened, const struct store_options *options)
{
    CLEANUP(store_close_p) struct store *store = NEW(struct store);
    uint64_t share = options->max_size ? options->max_size / 4 : UINT64_MAX;

    store->options = *options;
    store->merge_fd = -1;
    store->boot = options->uptime_ns ? 0 : read_boot();
    store->symbols = (struct store_symbols){&store->folder, LESSER(share, FULL_SYMBOLS_SIZE)};

    int error = store_folder_open_to_write(&store->folder, options->path) ?: take_stock(store);
    if (error)
        return error;
    *opened = TAKE(store);
    return 0;
}

/* The symbols go first, so that a window never refers to what is not there. */
static int write_window(struct store *store, const char *name, const struct strbuf *bytes)
{
    int folder = store->folder.fd, error = store_symbols_write(&store->symbols);
    int fd = error ?: store_write_new(store, STORE_NEW_WINDOW, bytes);

    if (fd < 0)
        return fd;
    if (close(fd) || renameat(folder, STORE_NEW_WINDOW, folder, name)) {
        error = -errno;
        unlinkat(folder, STORE_NEW_WINDOW, 0);
    }
    return error;
}

/* Another program may take all that is freed, so one append gives up only so much. */
static int write_making_room(struct store *store, const char *name, const struct strbuf *bytes,
                             uint64_t needed)
{
    uint64_t size = store_size(store);
    int error;

    while ((error = write_window(store, name, bytes)) == -ENOSPC || error == -EDQUOT) {
        if (store->windows.count <= 1 || store_size(store) + 2 * needed + EVICTION_ALLOWANCE < size)
            break;
        if (!TAKE_LEAVING(store->has_warned_of_disk, true))
            log_warning("the disk of %s is full, so its oldest windows are removed early; free "
                        "some space, or lower --max-size",
                        store->folder.path);
        store_remove_oldest(store);
        store->stats.evicted++;
    }
    return error;
}

static int add_window(struct store *store, const struct window *window)
{
    uint64_t sequence = store->stats.last_sequence + 1;
    CLEANUP(strbuf_free) struct strbuf bytes = {};
    CLEANUP(store_window_free)
    struct store_window_file file = {
        .header = {.first = sequence,
                   .last = sequence,
                   .start = LESSER(window->start, window->end),
                   .end = window->end,
                   .run = store->run,
                   .store_time = store->store_time,
                   .boot = store->boot,
                   .uptime = store->uptime},
    };
    int error = store_take_in(&store->symbols, window, &file);

    if (error)
        return error;
    store_window_lay_out(&file, &bytes);

    uint64_t needed = store_disk_size(bytes.length) + store_symbols_unwritten(&store->symbols);
    /* The newest stays until it has a successor, since it holds the sequence number. */
    store_enforce_limits(store, needed, 1);
    error = write_making_room(store,
                              store_name_window((struct store_sequences){sequence, sequence}).text,
                              &bytes, needed);
    if (error)
        return error;
    ARRAY_PUSH(&store->windows, store_note_window(store, &file, bytes.length));
    store->stats.last_sequence = sequence;
    return 0;
}

static void report(struct store *store, int error)
{
    const char *path = store->folder.path;
    bool was_failing = TAKE_LEAVING(store->is_failing, error != 0);

    store->stats.unwritten += error != 0;
    if (error == -E2BIG && !was_failing)
        log_warning("a window is too large for the store %s, and is lost; shorten --interval",
                    path);
    else if (error == -EBADMSG && !was_failing)
        log_warning("a window for the store %s is malformed, and is lost; please report this",
                    path);
    else if (error && !was_failing)
        log_with_error(error, "warning: cannot write to the store %s, so windows are lost: %m",
                       path);
    else if (!error && was_failing)
        log_notice("the store %s takes windows again; %llu have been lost", path,
                   (unsigned long long)store->stats.unwritten);

    if (store->options.max_size && store_size(store) > store->options.max_size &&
        !TAKE_LEAVING(store->has_warned_of_size, true))
        log_warning("one window with its symbols is larger than --max-size, so %s keeps only the "
                    "newest; raise --max-size",
                    path);
}

int store_append(struct store *store, const struct window *window)
{
    advance_time(store, true);
    store_commit_merge(store);

    int error = add_window(store, window);
    store_symbols_end_use(&store->symbols);
    store_enforce_limits(store, 0, 1);
    if (!error)
        store_begin_merge(store);
    report(store, error);
    return error;
}

struct store_stats store_stats(const struct store *store)
{
    struct store_stats stats = store->stats;

    stats.bytes = store_size(store);
    stats.windows = store->windows.count;
    stats.damaged += store->symbols.damaged;
    return stats;
}

void store_close(struct store *store)
{
    if (!store)
        return;
    store_commit_merge(store);
    ARRAY_FOREACH (window, &store->windows)
        free(window->binaries);
    ARRAY_FREE(&store->windows);
    store_symbols_free(&store->symbols);
    store_folder_close(&store->folder);
    free(store);
}
