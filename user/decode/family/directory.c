/* Reading directories, and the working and root directories. */
#include <dirent.h>
#include <inttypes.h>

#include "base/cursor.h"
#include "decode/families.h"
#include "decode/scalars.h"

#define NAME_ROOM 256 /* with the terminator */

static const struct constants entry_kinds =
    CONSTANTS("DT_???", SYM(DT_UNKNOWN), SYM(DT_FIFO), SYM(DT_CHR), SYM(DT_DIR), SYM(DT_BLK),
              SYM(DT_REG), SYM(DT_LNK), SYM(DT_SOCK), SYM(DT_WHT));

/* What is left of a buffer of entries. */
struct listing {
    bool kind_is_last; /* getdents has d_type after the name, getdents64 before it */
    size_t number_size;
    size_t header_size;
    uint64_t address;
    uint64_t size;
    struct cursor captured; /* may be less than `size` */
};

struct entry {
    uint64_t inode;
    uint64_t offset;
    uint16_t length; /* as it claims */
    uint8_t kind;    /* if it is in the header */
};

static void skip(struct listing *listing, uint64_t size)
{
    listing->address += size;
    listing->size -= size;
    cursor_take(&listing->captured, size);
}

static bool read_header(struct listing *listing, struct entry *entry)
{
    struct cursor header = listing->captured;

    entry->inode = cursor_unsigned(&header, listing->number_size);
    entry->offset = cursor_unsigned(&header, listing->number_size);
    entry->length = cursor_u16(&header);
    entry->kind = listing->kind_is_last ? 0 : cursor_u8(&header);
    if (!header.failed)
        skip(listing, listing->header_size);
    return !header.failed;
}

/* Notes a length that cannot be right, and returns the size of what follows the header. */
static uint64_t check_length(struct call *call, const struct listing *listing,
                             const struct entry *entry)
{
    const char *subject = call->style.verbose ? "" : "d_reclen ";

    if (entry->length < listing->header_size) {
        emit_comment(&call->emitter, "%s%zu bytes underflow", subject,
                     listing->header_size - entry->length);
        return 0;
    }

    uint64_t size = entry->length - listing->header_size;
    if (size > listing->size)
        emit_comment(&call->emitter, "%s%" PRIu64 " bytes overflow", subject, size - listing->size);
    return LESSER(size, listing->size);
}

static void count_entries(struct call *call, struct listing *listing)
{
    struct entry entry;
    unsigned count = 0;
    bool lost = false;

    emit_address(&call->emitter, listing->address);
    while (!lost && read_header(listing, &entry)) {
        skip(listing, check_length(call, listing, &entry));
        lost = entry.length < listing->header_size;
        count++;
    }
    call->missed_memory |= listing->size != 0;
    emit_comment(&call->emitter, "%u%s entries", count, lost || listing->size ? "+" : "");
}

static void describe_name(struct call *call, const struct listing *listing, size_t room)
{
    const char *name = (const char *)listing->captured.at;
    size_t readable = LESSER(room, listing->captured.left);
    size_t length = name ? strnlen(name, readable) : 0;

    emit_field(&call->emitter, "d_name");
    if (length == readable && readable < room)
        describe_unreadable(call, listing->address);
    else
        emit_string(&call->emitter, name, LESSER(length, room - 1), length == room);
}

static void describe_entry(struct call *call, struct listing *listing, const struct entry *entry)
{
    emit_open_struct(&call->emitter);
    describe_member(call, "d_ino", &type_u64, entry->inode);
    describe_member(call, "d_off", &type_u64, entry->offset);
    describe_member(call, "d_reclen", &type_u64, entry->length);

    uint64_t size = check_length(call, listing, entry);
    bool ends_with_kind = listing->kind_is_last && size;

    if (!listing->kind_is_last)
        describe_member(call, "d_type", ENUM(entry_kinds), entry->kind);
    if (size > ends_with_kind)
        describe_name(call, listing, LESSER(size - ends_with_kind, NAME_ROOM));
    if (ends_with_kind) {
        emit_field(&call->emitter, "d_type");
        if (listing->captured.at && size <= listing->captured.left)
            emit_enum(&call->emitter, &entry_kinds, listing->captured.at[size - 1]);
        else
            describe_unreadable(call, listing->address + size - 1);
    }
    emit_close(&call->emitter);
    skip(listing, size);
}

static void describe_fragment(struct call *call, const struct listing *listing)
{
    size_t shown = LESSER(listing->size, call->style.string_limit);

    emit_binary(&call->emitter, listing->captured.at, shown, shown < listing->size);
}

static void list_entries(struct call *call, struct listing *listing)
{
    struct entry entry;
    bool lost = false;

    if (listing->size && listing->captured.left < listing->header_size) {
        if (listing->captured.left == listing->size)
            describe_fragment(call, listing);
        else
            describe_unreadable(call, listing->address);
        return;
    }
    emit_open_list(&call->emitter);
    while (!lost && read_header(listing, &entry)) {
        describe_entry(call, listing, &entry);
        lost = entry.length < listing->header_size;
    }
    if (!lost && listing->captured.left < listing->size) {
        emit_cut(&call->emitter);
        emit_comment(&call->emitter, "%#" PRIx64, listing->address);
    } else if (!lost && listing->size) {
        describe_fragment(call, listing);
    }
    emit_close(&call->emitter);
}

static void describe_listing(struct call *call, const struct value *pointer, bool kind_is_last)
{
    call_split_after_separator(call);
    if (call->failed || call->style.shallow) {
        describe_address(call, pointer);
        return;
    }

    const struct capture *capture = call_capture(call, CAPTURED_AT_EXIT, pointer->bits);
    uint64_t size = call->result;
    size_t number_size = kind_is_last ? call->word_size : sizeof(uint64_t);
    struct listing listing = {
        .kind_is_last = kind_is_last,
        .number_size = number_size,
        .header_size = 2 * number_size + sizeof(uint16_t) + !kind_is_last,
        .address = pointer->bits,
        .size = size,
        .captured = capture ? cursor_over(capture->bytes, LESSER(capture->length, size))
                            : cursor_over("", 0),
    };

    if (call->style.verbose)
        list_entries(call, &listing);
    else
        count_entries(call, &listing);
}

static void describe_old_entries(struct call *call, const struct value *pointer)
{
    describe_listing(call, pointer, true);
}

static void describe_entries(struct call *call, const struct value *pointer)
{
    describe_listing(call, pointer, false);
}

#define ENTRIES(function)                                                                          \
    POINTER(function, AT_EXIT, &type_byte, .count = RESULT, .limit = LIMIT_ALL, .portable = true)

const struct syscall_row directory_rows[] = {
    {"getdents", CLASS_DESC, {&type_fd, ENTRIES(describe_old_entries), &type_uint}},
    {"getdents64", CLASS_DESC, {&type_fd, ENTRIES(describe_entries), &type_uint}},
    {"getcwd", CLASS_FILE, {STRING(AT_EXIT, .limit = PATH_LIMIT), &type_unsigned}},
    {"chdir", CLASS_FILE, {&type_path}},
    {"fchdir", CLASS_DESC, {&type_fd}},
    {"chroot", CLASS_FILE, {&type_path}},
    {},
};
