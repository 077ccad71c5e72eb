#include "agent/store_symbols.h"

#include <errno.h>
#include <fcntl.h>
#include <zlib.h>

#include "agent/store_symbol_file.h"
#include "base/cleanup.h"
#include "base/log.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

/* A file that has this many entries takes no more windows, which bounds its index at 3 MiB. */
#define FULL_ENTRY_COUNT 180000
/* Beyond this, indexes that the last window did not need are dropped. */
#define MAX_INDEX_BYTES (3 << 20)

struct __attribute__((packed)) store_slot {
    uint64_t hash; /* 0 if it is free */
    uint32_t number;
};

static struct store_slot *slot_for(const struct store_binary *binary, uint64_t hash)
{
    size_t mask = binary->slot_count - 1, at = hash & mask;

    while (binary->slots[at].hash && binary->slots[at].hash != hash)
        at = (at + 1) & mask;
    return &binary->slots[at];
}

static void grow_index(struct store_binary *binary)
{
    AUTO_FREE struct store_slot *old = binary->slots;
    size_t old_count = binary->slot_count;

    binary->slot_count = GREATER(2 * old_count, 64);
    binary->slots = alloc_zeroed(binary->slot_count, sizeof(*old));
    for (size_t i = 0; i < old_count; i++)
        if (old[i].hash)
            *slot_for(binary, old[i].hash) = old[i];
}

/* Gives a new entry the type's next number, without counting it. */
static uint32_t index_entry(struct store_binary *binary, enum store_entry type, const void *bytes,
                            size_t size)
{
    uint64_t hash = XXH3_64bits_withSeed(bytes, size, (uintptr_t)slot_for + type) ?: 1;

    if (4 * binary->entry_count >= 3 * binary->slot_count)
        grow_index(binary);

    struct store_slot *slot = slot_for(binary, hash);
    if (!slot->hash) {
        *slot = (struct store_slot){hash, binary->counts[type]};
        binary->entry_count++;
    }
    return slot->number;
}

uint32_t store_binary_number(struct store_binary *binary, enum store_entry type, const void *bytes,
                             size_t size)
{
    uint32_t number = index_entry(binary, type, bytes, size);

    if (number == binary->counts[type]) {
        binary->counts[type]++;
        strbuf_add_char(&binary->unwritten, (char)type);
        store_add_number(&binary->unwritten, size);
        strbuf_add(&binary->unwritten, bytes, size);
    }
    return number;
}

static void unlist_index(struct store_symbols *symbols, const struct store_binary *binary)
{
    size_t kept = 0;

    ARRAY_FOREACH (other, &symbols->indexed)
        if (*other != binary)
            symbols->indexed.items[kept++] = *other;
    symbols->indexed.count = kept;
}

static void drop_index(struct store_symbols *symbols, struct store_binary *binary)
{
    unlist_index(symbols, binary);
    free(TAKE(binary->slots));
    binary->slot_count = binary->entry_count = 0;
    memset(binary->counts, 0, sizeof(binary->counts));
    strbuf_free(&binary->unwritten);
}

/* Returns whether the file is not as we left it. */
static bool look_at_file(struct store_symbols *symbols, struct store_binary *binary)
{
    struct stat status = {};

    fstatat(symbols->folder->fd, store_name_symbols(binary->name).text, &status,
            AT_SYMLINK_NOFOLLOW);

    bool has_changed = (uint64_t)status.st_size != binary->size ||
                       memcmp(&status.st_mtim, &binary->modified, sizeof(status.st_mtim)) != 0;
    symbols->bytes += store_disk_size(status.st_size) - store_disk_size(binary->size);
    binary->size = status.st_size;
    binary->modified = status.st_mtim;
    return has_changed;
}

static uint64_t key_of(struct store_symbols_name name)
{
    return XXH3_64bits(&name, sizeof(name));
}

struct store_binary *store_symbols_hold(struct store_symbols *symbols,
                                        struct store_reference reference)
{
    struct store_symbols_name name = reference.name;
    struct store_binary *binary = idmap_get(&symbols->by_name, key_of(name));

    if (!binary) {
        const struct store_binary *newest = idmap_get(&symbols->newest_by_binary, name.binary);

        binary = NEW(struct store_binary);
        binary->name = name;
        look_at_file(symbols, binary);
        idmap_put(&symbols->by_name, key_of(name), binary);
        if (!newest || newest->name.generation < name.generation)
            idmap_put(&symbols->newest_by_binary, name.binary, binary);
        symbols->last_generation = GREATER(symbols->last_generation, name.generation);
    }
    binary->holders++;
    binary->needed_frames = GREATER(binary->needed_frames, reference.frame_count);
    return binary;
}

static void free_binary(void *value)
{
    struct store_binary *binary = value;

    free(binary->slots);
    strbuf_free(&binary->unwritten);
    free(binary);
}

void store_symbols_release(struct store_symbols *symbols, struct store_binary *binary)
{
    if (--binary->holders)
        return;
    unlinkat(symbols->folder->fd, store_name_symbols(binary->name).text, 0);
    symbols->bytes -= store_disk_size(binary->size);
    unlist_index(symbols, binary);
    idmap_remove(&symbols->by_name, key_of(binary->name));
    if (idmap_get(&symbols->newest_by_binary, binary->name.binary) == binary)
        idmap_remove(&symbols->newest_by_binary, binary->name.binary);
    free_binary(binary);
}

/*
 * A file that lacks frames, or ends in a broken chunk, is closed rather than mended: a window may
 * use the numbers that are missing, and must never find other frames under them.
 */
static void read_index(struct store_symbols *symbols, struct store_binary *binary)
{
    CLEANUP(store_symbol_file_free) struct store_symbol_file file = {};

    binary->is_closed = store_symbol_file_read(&file, symbols->folder, binary->name) != 0;
    if (file.entries[STORE_ENTRY_FRAME].count < binary->needed_frames) {
        log_warning("%s/%s is damaged or missing, so some frames of older windows have no names",
                    symbols->folder->path, store_name_symbols(binary->name).text);
        symbols->damaged++;
        binary->is_closed = true;
    }
    for (size_t type = 0; !binary->is_closed && type < STORE_ENTRY_TYPES; type++)
        ARRAY_FOREACH (entry, &file.entries[type]) {
            index_entry(binary, type, file.bytes.data + entry->offset, entry->size);
            binary->counts[type]++;
        }
}

static bool takes_more(struct store_symbols *symbols, struct store_binary *binary)
{
    if (look_at_file(symbols, binary))
        drop_index(symbols, binary);
    binary->is_closed |= binary->size >= symbols->full_size;
    if (!binary->is_closed && !binary->slots)
        read_index(symbols, binary);
    binary->is_closed |= binary->entry_count >= FULL_ENTRY_COUNT;
    if (binary->is_closed)
        drop_index(symbols, binary);
    return !binary->is_closed;
}

struct store_binary *store_symbols_use(struct store_symbols *symbols, const struct strbuf *module)
{
    uint64_t key = XXH3_64bits(module->data, module->length);
    struct store_binary *binary = idmap_get(&symbols->newest_by_binary, key);

    if (binary && binary->is_in_use)
        return binary;

    uint64_t generation = binary && takes_more(symbols, binary) ? binary->name.generation
                                                                : symbols->last_generation + 1;
    binary = store_symbols_hold(symbols, (struct store_reference){{key, generation}});
    binary->is_in_use = true;
    binary->use = symbols->in_use.count;
    ARRAY_PUSH(&symbols->in_use, binary);
    unlist_index(symbols, binary);
    ARRAY_PUSH(&symbols->indexed, binary);
    store_binary_number(binary, STORE_ENTRY_MODULE, module->data, module->length);
    return binary;
}

uint64_t store_symbols_unwritten(const struct store_symbols *symbols)
{
    uint64_t size = 0;

    ARRAY_FOREACH (binary, &symbols->in_use)
        size += store_disk_size((*binary)->unwritten.length);
    return size;
}

static int write_chunk(struct store_symbols *symbols, struct store_binary *binary)
{
    const struct strbuf *entries = &binary->unwritten;
    struct store_chunk_header header = {entries->length,
                                        crc32(0, (Bytef *)entries->data, entries->length)};
    struct store_file_name name = store_name_symbols(binary->name);
    CLEANUP(strbuf_free) struct strbuf chunk = {};

    if (!binary->size)
        strbuf_add(&chunk, STORE_SYMBOLS_MAGIC, STORE_MAGIC_SIZE);
    strbuf_add(&chunk, &header, sizeof(header));
    strbuf_add(&chunk, entries->data, entries->length);
    if (binary->size + chunk.length > STORE_MAX_SYMBOLS_SIZE)
        return -E2BIG;

    AUTO_CLOSE int fd = store_file_open(symbols->folder, name.text,
                                        O_WRONLY | (binary->size ? 0 : O_CREAT | O_EXCL));
    if (fd < 0)
        return fd;

    int error = store_file_write(fd, binary->size, &chunk);
    if (!error)
        strbuf_free(&binary->unwritten);
    else if (binary->size ? ftruncate(fd, binary->size)
                          : unlinkat(symbols->folder->fd, name.text, 0))
        error = -EIO;
    look_at_file(symbols, binary);
    return error;
}

int store_symbols_write(struct store_symbols *symbols)
{
    ARRAY_FOREACH (binary, &symbols->in_use) {
        int error = (*binary)->unwritten.length ? write_chunk(symbols, *binary) : 0;

        if (error)
            return error;
    }
    return 0;
}

static void trim_indexes(struct store_symbols *symbols)
{
    size_t bytes = 0;

    ARRAY_FOREACH (binary, &symbols->indexed)
        bytes += (*binary)->slot_count * sizeof(struct store_slot);
    while (bytes > MAX_INDEX_BYTES && !symbols->indexed.items[0]->is_in_use) {
        bytes -= symbols->indexed.items[0]->slot_count * sizeof(struct store_slot);
        drop_index(symbols, symbols->indexed.items[0]);
    }
}

void store_symbols_end_use(struct store_symbols *symbols)
{
    trim_indexes(symbols);
    ARRAY_FOREACH (binary, &symbols->in_use) {
        if ((*binary)->unwritten.length)
            drop_index(symbols, *binary);
        (*binary)->is_in_use = false;
        store_symbols_release(symbols, *binary);
    }
    symbols->in_use.count = 0;
}

void store_symbols_free(struct store_symbols *symbols)
{
    idmap_clear(&symbols->newest_by_binary, NULL);
    idmap_clear(&symbols->by_name, free_binary);
    ARRAY_FREE(&symbols->in_use);
    ARRAY_FREE(&symbols->indexed);
}
