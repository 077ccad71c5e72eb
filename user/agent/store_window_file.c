#include "agent/store_window_file.h"

#include <errno.h>
#include <fcntl.h>
#include <zlib.h>
#include <zstd.h>

#include "base/cleanup.h"
#include "base/log.h"

#define COMPRESSION_LEVEL 3

_Static_assert(sizeof(struct store_window_header) == 208, "the layout is fixed");

DEFINE_CLEANUP(ZSTD_CCtx *, ZSTD_freeCCtx)

static uint32_t checksum_of_head(const struct store_window_file *file)
{
    size_t from = offsetof(struct store_window_header, reference_count);
    size_t size = file->references.count * sizeof(*file->references.items);
    uint32_t sum = crc32(0, (const Bytef *)&file->header + from, sizeof(file->header) - from);

    return size ? crc32(sum, (const Bytef *)file->references.items, size) : sum;
}

static int read_head(int fd, struct store_sequences name, struct store_window_file *file)
{
    struct store_window_header *header = &file->header;
    CLEANUP(strbuf_free) struct strbuf bytes = {};
    int error = store_file_read(fd, 0, sizeof(*header), &bytes);

    if (error)
        return error;
    memcpy(header, bytes.data, sizeof(*header));
    if (memcmp(header->magic, STORE_WINDOW_MAGIC, STORE_MAGIC_SIZE) != 0 ||
        header->reference_count > STORE_MAX_REFERENCES || header->first != name.first ||
        header->last != name.last || header->start > header->end)
        return -EBADMSG;

    bytes.length = 0;
    error = store_file_read(fd, sizeof(*header),
                            header->reference_count * sizeof(struct store_reference), &bytes);
    if (error)
        return error;
    for (size_t i = 0; i < header->reference_count; i++)
        if (ARRAY_PUSH(&file->references, ((struct store_reference *)bytes.data)[i])->frame_count >
            STORE_MAX_FRAMES)
            return -EBADMSG;
    return checksum_of_head(file) == header->checksum ? 0 : -EBADMSG;
}

int store_window_read(const struct store_folder *folder, struct store_sequences name,
                      unsigned wanted, struct store_window_file *file)
{
    AUTO_CLOSE int fd = store_file_open(folder, store_name_window(name).text, O_RDONLY);
    int error = fd < 0 ? fd : read_head(fd, name, file);
    uint64_t at = sizeof(file->header) + file->references.count * sizeof(struct store_reference);

    for (unsigned i = 0; !error && i < STORE_SECTIONS; i++) {
        const struct store_section *section = &file->header.sections[i];
        struct strbuf *packed = &file->packed[i];

        if (section->packed_size > STORE_MAX_SECTION_SIZE ||
            section->plain_size > STORE_MAX_SECTION_SIZE || section->load > STORE_MAX_SECTION_SIZE)
            return -EBADMSG;
        if (wanted >> i & 1 && section->packed_size) {
            error = store_file_read(fd, at, section->packed_size, packed);
            if (!error && crc32(0, (Bytef *)packed->data, packed->length) != section->checksum)
                error = -EBADMSG;
        }
        at += section->packed_size;
    }
    return error;
}

void store_window_lay_out(struct store_window_file *file, struct strbuf *out)
{
    memcpy(file->header.magic, STORE_WINDOW_MAGIC, STORE_MAGIC_SIZE);
    file->header.reference_count = file->references.count;
    file->header.checksum = checksum_of_head(file);
    strbuf_add(out, &file->header, sizeof(file->header));
    strbuf_add(out, file->references.items,
               file->references.count * sizeof(*file->references.items));
    for (size_t i = 0; i < STORE_SECTIONS; i++)
        strbuf_add(out, file->packed[i].data, file->packed[i].length);
}

void store_window_free(struct store_window_file *file)
{
    ARRAY_FREE(&file->references);
    for (size_t i = 0; i < STORE_SECTIONS; i++)
        strbuf_free(&file->packed[i]);
}

int store_window_pack(struct store_window_file *file, unsigned section, const struct strbuf *parts,
                      size_t count, uint64_t load)
{
    CLEANUP(ZSTD_freeCCtx_p) ZSTD_CCtx *context = ZSTD_createCCtx();
    struct strbuf *packed = &file->packed[section];
    size_t plain_size = 0;

    for (size_t i = 0; i < count; i++)
        plain_size += parts[i].length;

    size_t room = ZSTD_compressBound(plain_size) + 16 * count;
    if (room > STORE_MAX_SECTION_SIZE || load > STORE_MAX_SECTION_SIZE)
        return -E2BIG;
    if (!context)
        return -ENOMEM;

    ZSTD_outBuffer out = {strbuf_reserve(packed, room), room};
    ZSTD_CCtx_setParameter(context, ZSTD_c_compressionLevel, COMPRESSION_LEVEL);
    ZSTD_CCtx_setPledgedSrcSize(context, plain_size);
    for (size_t i = 0; i < count; i++) {
        ZSTD_inBuffer in = {parts[i].data, parts[i].length};

        if (ZSTD_compressStream2(context, &out, &in, i + 1 < count ? ZSTD_e_flush : ZSTD_e_end))
            return -ENOMEM;
    }
    packed->length = out.pos;
    file->header.sections[section] =
        (struct store_section){out.pos, plain_size, load, crc32(0, out.dst, out.pos)};
    return 0;
}

int store_window_unpack(const struct store_window_file *file, unsigned section,
                        struct strbuf *plain)
{
    const struct strbuf *packed = &file->packed[section];
    size_t size = file->header.sections[section].plain_size;

    plain->length = 0;
    if (ZSTD_decompress(strbuf_reserve(plain, size), size, packed->data, packed->length) != size)
        return -EBADMSG;
    plain->length = size;
    return 0;
}

void store_window_warn(const struct store_folder *folder, struct store_sequences name, int error)
{
    if (error == -EBADMSG)
        log_warning("the window %s/%s is damaged, and is skipped", folder->path,
                    store_name_window(name).text);
    else
        log_with_error(error, "warning: the window %s/%s cannot be read, and is skipped: %m",
                       folder->path, store_name_window(name).text);
}
