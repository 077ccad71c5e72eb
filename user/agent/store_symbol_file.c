#include "agent/store_symbol_file.h"

#include <errno.h>
#include <fcntl.h>
#include <zlib.h>

#include "base/cleanup.h"

static bool add_chunk(struct store_symbol_file *file, struct cursor *rest)
{
    struct store_chunk_header header;

    cursor_read(rest, &header, sizeof(header));

    struct cursor chunk = cursor_slice(rest, header.size);
    if (chunk.failed || !header.size || crc32(0, chunk.at, chunk.left) != header.checksum)
        return false;
    for (struct cursor trial = chunk; trial.left;) {
        cursor_u8(&trial);
        if (!cursor_take(&trial, cursor_uleb128(&trial)))
            return false;
    }
    while (chunk.left) {
        uint8_t type = cursor_u8(&chunk);
        struct cursor entry = cursor_slice(&chunk, cursor_uleb128(&chunk));

        if (type < STORE_ENTRY_TYPES)
            ARRAY_PUSH(&file->entries[type], {(char *)entry.at - file->bytes.data, entry.left});
    }
    return true;
}

int store_symbol_file_read(struct store_symbol_file *file, const struct store_folder *folder,
                           struct store_symbols_name name)
{
    AUTO_CLOSE int fd = store_file_open(folder, store_name_symbols(name).text, O_RDONLY);
    size_t sound = file->bytes.length;
    struct stat status;

    if (fd < 0)
        return fd;
    if (fstat(fd, &status) || status.st_size > STORE_MAX_SYMBOLS_SIZE ||
        (size_t)status.st_size < sound)
        return -EBADMSG;

    int error = store_file_read(fd, sound, status.st_size - sound, &file->bytes);
    struct cursor rest = cursor_over(file->bytes.data + sound, file->bytes.length - sound);
    bool is_sound = true;

    if (!sound) {
        const char *magic = cursor_take(&rest, STORE_MAGIC_SIZE);

        is_sound = magic && memcmp(magic, STORE_SYMBOLS_MAGIC, STORE_MAGIC_SIZE) == 0;
    }
    while (is_sound && rest.left && (is_sound = add_chunk(file, &rest)))
        sound = file->bytes.length - rest.left;
    file->bytes.length = sound;
    return error ?: is_sound ? 0 : -EBADMSG;
}

void store_symbol_file_free(struct store_symbol_file *file)
{
    strbuf_free(&file->bytes);
    for (size_t type = 0; type < STORE_ENTRY_TYPES; type++)
        ARRAY_FREE(&file->entries[type]);
}
