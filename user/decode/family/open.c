/* Opening, duplicating and closing descriptors. */
#include <errno.h>
#include <linux/close_range.h>
#include <linux/fcntl.h>
#include <linux/memfd.h>
#include <linux/openat2.h>
#include <stdio.h>

#include "decode/families.h"
#include "decode/family/file_types.h"
#include "emit/name_cache.h"

/* The kernel's values, which for O_LARGEFILE is not the C library's. */
const struct constants open_flags =
    CONSTANTS("O_???", SYM(O_CREAT), SYM(O_EXCL), SYM(O_NOCTTY), SYM(O_TRUNC), SYM(O_APPEND),
              SYM(O_NONBLOCK), SYM(O_SYNC), SYM(O_DSYNC), SYM(__O_SYNC), SYM(O_DIRECT),
              SYM(O_LARGEFILE), SYM(O_NOFOLLOW), SYM(O_NOATIME), SYM(O_CLOEXEC), SYM(O_PATH),
              SYM(O_TMPFILE), SYM(__O_TMPFILE), SYM(O_DIRECTORY), SYM(FASYNC));

static const struct constants access_modes =
    CONSTANTS(NULL, SYM(O_RDONLY), SYM(O_WRONLY), SYM(O_RDWR), SYM(O_ACCMODE));

static void name_open_flags(struct emitter *emitter, const struct constants *flags, uint64_t value)
{
    emit_open_names(emitter);
    emit_word(emitter, constant_name(&access_modes, value & O_ACCMODE));

    uint64_t rest = emit_flag_names(emitter, flags, value & ~(uint64_t)O_ACCMODE);
    if (rest)
        emit_hex(emitter, rest);
    emit_close_names(emitter, value, BASE_HEX);
}

static void describe_open_flags(struct call *call, const struct value *value)
{
    emit_cached(&call->emitter, &open_flags, value->bits, name_open_flags);
}

const struct type type_open_flags = {describe_open_flags, 4};

/* The mode counts only if the flags, in the argument that `detail` gives, can create a file. */
static void describe_creation_mode(struct call *call, const struct value *value)
{
    if (call->args[*(const int *)value->type->detail] & (O_CREAT | __O_TMPFILE))
        describe_as(call, &type_permissions, value->bits);
}

static const struct constants resolve_flags = CONSTANTS(
    "RESOLVE_???", SYM(RESOLVE_NO_XDEV), SYM(RESOLVE_NO_MAGICLINKS), SYM(RESOLVE_NO_SYMLINKS),
    SYM(RESOLVE_BENEATH), SYM(RESOLVE_IN_ROOT), SYM(RESOLVE_CACHED));

/* The kernel refuses a structure that is larger than a page. */
#define OPEN_HOW_LIMIT 4096

void describe_extension(struct call *call, uint64_t address, size_t known, size_t size)
{
    const char *bytes = call_memory(call, CAPTURED_AT_ENTRY, address, size);
    size_t first_set = known;
    char range[64];

    while (bytes && first_set < size && !bytes[first_set])
        first_set++;
    if (first_set == size)
        return;
    emit_json_field(&call->emitter, "extension");
    if (!bytes) {
        call->missed_memory = true;
        emit_word(&call->emitter, "???");
        return;
    }
    snprintf(range, sizeof(range), "/* bytes %zu..%zu */ ", known, size - 1);
    if (!call->emitter.json)
        emit_prefix(&call->emitter, range);
    emit_binary(&call->emitter, bytes + known, LESSER(size - known, call->style.string_limit),
                size - known > call->style.string_limit);
}

static void describe_open_how(struct call *call, const struct value *pointer)
{
    uint64_t size = pointer_count(call, pointer, CAPTURED_AT_ENTRY);
    const struct open_how *how = call_memory(call, CAPTURED_AT_ENTRY, pointer->bits, sizeof(*how));

    if (call->style.shallow || !pointer->bits || size < sizeof(*how)) {
        describe_address(call, pointer);
        return;
    }
    if (!how) {
        describe_unreadable(call, pointer->bits);
        return;
    }
    emit_open_struct(&call->emitter);
    describe_member(call, "flags", TYPE(describe_open_flags, 8), how->flags);
    if (how->mode || how->flags & (O_CREAT | __O_TMPFILE)) {
        emit_field(&call->emitter, "mode");
        emit_octal(&call->emitter, how->mode);
    }
    emit_field(&call->emitter, "resolve");
    emit_flags(&call->emitter, &resolve_flags, how->resolve);
    describe_extension(call, pointer->bits, sizeof(*how), LESSER(size, OPEN_HOW_LIMIT));
    emit_close(&call->emitter);
}

static const struct type type_open_how = {describe_open_how, .element = &type_byte, .count = ARG(3),
                                          .limit = OPEN_HOW_LIMIT, .portable = true};

#define HANDLE_LIMIT 128

struct handle {
    uint32_t size;
    int32_t type;
    unsigned char bytes[];
};

static const struct handle *handle_at(const struct call *call, enum capture_source source,
                                      uint64_t address)
{
    return call_memory(call, source, address, sizeof(struct handle));
}

/* Opens the structure and shows its size, or else shows the address and returns NULL. */
static const struct handle *begin_handle(struct call *call, const struct value *pointer)
{
    const struct handle *handle = handle_at(call, CAPTURED_AT_ENTRY, pointer->bits);

    if (call->style.shallow || !pointer->bits) {
        describe_address(call, pointer);
        return NULL;
    }
    if (!handle) {
        describe_unreadable(call, pointer->bits);
        return NULL;
    }
    emit_open_struct(&call->emitter);
    describe_member(call, "handle_bytes", &type_uint, handle->size);
    return handle;
}

static void describe_handle_contents(struct call *call, const struct handle *handle,
                                     enum capture_source source, uint64_t address)
{
    size_t shown = LESSER(handle->size, HANDLE_LIMIT);

    describe_member(call, "handle_type", &type_int, handle->type);
    emit_field(&call->emitter, "f_handle");
    if (call_memory(call, source, address, sizeof(*handle) + shown)) {
        emit_binary(&call->emitter, handle->bytes, shown, shown < handle->size);
    } else {
        call->missed_memory = true;
        emit_word(&call->emitter, "???");
    }
}

static void describe_given_handle(struct call *call, const struct value *pointer)
{
    const struct handle *handle = begin_handle(call, pointer);

    if (!handle)
        return;
    describe_handle_contents(call, handle, CAPTURED_AT_ENTRY, pointer->bits);
    emit_close(&call->emitter);
}

/* With EOVERFLOW the kernel writes only the size that it needs. */
static void describe_returned_handle(struct call *call, const struct value *pointer)
{
    const struct handle *before = begin_handle(call, pointer);
    const struct handle *after = handle_at(call, CAPTURED_AT_EXIT, pointer->bits);

    if (!before)
        return;
    call_split(call);
    if (after && after->size != before->size &&
        (!call->failed || call_failed_with(call, EOVERFLOW))) {
        emit_changed(&call->emitter);
        emit_unsigned(&call->emitter, after->size);
    }
    if (after && !call->failed)
        describe_handle_contents(call, after, CAPTURED_AT_EXIT, pointer->bits);
    emit_close(&call->emitter);
}

/* It means something only beside a handle. */
static void describe_mount_id(struct call *call, const struct value *pointer)
{
    if (handle_at(call, CAPTURED_AT_ENTRY, call->args[2]))
        describe_pointer(call, pointer);
    else
        describe_address(call, pointer);
}

static const struct constants handle_flags =
    CONSTANTS("AT_???", SYM(AT_SYMLINK_FOLLOW), SYM(AT_EMPTY_PATH));

static const struct constants memfd_flags =
    CONSTANTS("MFD_???", SYM(MFD_CLOEXEC), SYM(MFD_ALLOW_SEALING), SYM(MFD_HUGETLB));

static void describe_memfd_flags(struct call *call, const struct value *value)
{
    struct emitter *emitter = &call->emitter;
    unsigned page_order = value->bits >> MFD_HUGE_SHIFT;
    uint64_t flags = value->bits & ((1U << MFD_HUGE_SHIFT) - 1);

    /* The names are spelt out whatever the style, which applies to the value as a whole. */
    enum constant_style style = emitter->style.constants;
    emit_open_names(emitter);
    emitter->style.constants = CONSTANTS_BY_NAME;
    if (flags)
        emit_flags(emitter, &memfd_flags, flags);
    emitter->style.constants = style;
    if (page_order)
        emit_wordf(emitter, "%u<<MFD_HUGE_SHIFT", page_order);
    emit_close_names(emitter, value->bits, BASE_HEX);
}

static const struct constants secret_flags = CONSTANTS(NULL, SYM(O_CLOEXEC));
static const struct constants close_flags =
    CONSTANTS("CLOSE_RANGE_???", SYM(CLOSE_RANGE_UNSHARE), SYM(CLOSE_RANGE_CLOEXEC));

/* A handle's size lies within it, so the largest is copied. */
#define HANDLE(function, when)                                                                     \
    POINTER(function, when, &type_byte, .count = FIXED(sizeof(struct handle) + HANDLE_LIMIT),      \
            .limit = LIMIT_ALL, .portable = true)
#define CREATION_MODE(flags_argument) TYPE(describe_creation_mode, .detail = &(int){flags_argument})
#define DESCRIPTOR_PAIR ARRAY_OF(AT_EXIT, &type_fd, FIXED(2), .limit = 2, .portable = true)

const struct syscall_row open_rows[] = {
    {"open", CLASS_FILE | CLASS_DESC, {&type_path, &type_open_flags, CREATION_MODE(1)}, &type_fd},
    {"openat",
     CLASS_FILE | CLASS_DESC,
     {&type_dirfd, &type_path, &type_open_flags, CREATION_MODE(2)},
     &type_fd},
    {"creat", CLASS_FILE | CLASS_DESC, {&type_path, &type_permissions}, &type_fd},
    {"openat2",
     CLASS_FILE | CLASS_DESC,
     {&type_dirfd, &type_path, &type_open_how, &type_unsigned},
     &type_fd},
    {"name_to_handle_at",
     CLASS_FILE | CLASS_DESC,
     {&type_dirfd, &type_path, HANDLE(describe_returned_handle, AT_BOTH | EVEN_ON_ERROR),
      POINTER(describe_mount_id, AT_EXIT, &type_int, .portable = true), FLAGS(handle_flags)}},
    {"open_by_handle_at",
     CLASS_DESC,
     {&type_fd, HANDLE(describe_given_handle, AT_ENTRY), &type_open_flags},
     &type_fd},
    {"memfd_create", CLASS_DESC, {&type_string, TYPE(describe_memfd_flags, 4)}, &type_fd},
    {"memfd_secret", CLASS_DESC, {FLAGS(secret_flags)}, &type_fd},
    {"close", CLASS_DESC, {&type_fd}},
    {"close_range", 0, {&type_uint, &type_uint, FLAGS(close_flags)}},
    {"dup", CLASS_DESC, {&type_fd}, &type_fd},
    {"dup2", CLASS_DESC, {&type_fd, &type_fd}, &type_fd},
    {"dup3", CLASS_DESC, {&type_fd, &type_fd, FLAGS(open_flags)}, &type_fd},
    {"pipe", CLASS_DESC, {DESCRIPTOR_PAIR}},
    {"pipe2", CLASS_DESC, {DESCRIPTOR_PAIR, FLAGS(open_flags)}},
    {},
};
