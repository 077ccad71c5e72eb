/* A file's status. */
#include <fcntl.h>
#include <sys/stat.h>

#include "decode/families.h"
#include "decode/family/file_types.h"

static void describe_stat(struct call *call, const struct value *value)
{
    const struct stat *status = value->bytes;

    emit_open_struct(&call->emitter);
    describe_member(call, "st_mode", &type_file_mode, status->st_mode);
    if (S_ISCHR(status->st_mode) || S_ISBLK(status->st_mode))
        describe_member(call, "st_rdev", &type_device, status->st_rdev);
    else
        describe_member(call, "st_size", &type_u64, status->st_size);
    emit_abbreviated(&call->emitter);
    emit_close(&call->emitter);
}

/* On a 64-bit machine the C library's structure is the kernel's. */
static const struct type type_stat = OPAQUE_STRUCT(describe_stat, struct stat);

static const struct constants statx_flags =
    CONSTANTS("AT_???", SYM_IN(AT_STATX_SYNC_TYPE, AT_STATX_SYNC_AS_STAT), SYM(AT_STATX_FORCE_SYNC),
              SYM(AT_STATX_DONT_SYNC), SYM(AT_SYMLINK_NOFOLLOW), SYM(AT_REMOVEDIR),
              SYM(AT_SYMLINK_FOLLOW), SYM(AT_NO_AUTOMOUNT), SYM(AT_EMPTY_PATH), SYM(AT_RECURSIVE));

static const struct constants statx_masks =
    CONSTANTS("STATX_???", SYM(STATX_ALL), SYM(STATX_BASIC_STATS), SYM(STATX_TYPE), SYM(STATX_MODE),
              SYM(STATX_NLINK), SYM(STATX_UID), SYM(STATX_GID), SYM(STATX_ATIME), SYM(STATX_MTIME),
              SYM(STATX_CTIME), SYM(STATX_INO), SYM(STATX_SIZE), SYM(STATX_BLOCKS),
              SYM(STATX_BTIME), SYM(STATX_MNT_ID), SYM(STATX_DIOALIGN));

static const struct constants statx_attributes = CONSTANTS(
    "STATX_ATTR_???", SYM(STATX_ATTR_COMPRESSED), SYM(STATX_ATTR_IMMUTABLE), SYM(STATX_ATTR_APPEND),
    SYM(STATX_ATTR_NODUMP), SYM(STATX_ATTR_ENCRYPTED), SYM(STATX_ATTR_AUTOMOUNT),
    SYM(STATX_ATTR_MOUNT_ROOT), SYM(STATX_ATTR_VERITY), SYM(STATX_ATTR_DAX));

static void describe_statx(struct call *call, const struct value *value)
{
    const struct statx *status = value->bytes;

    emit_open_struct(&call->emitter);
    describe_member(call, "stx_mask", FLAGS(statx_masks), status->stx_mask);
    describe_member(call, "stx_attributes", LONG_FLAGS(statx_attributes), status->stx_attributes);
    if (status->stx_mask & (STATX_TYPE | STATX_MODE))
        describe_member(call, "stx_mode", &type_file_mode, status->stx_mode);
    if (status->stx_mask & STATX_SIZE)
        describe_member(call, "stx_size", &type_u64, status->stx_size);
    emit_abbreviated(&call->emitter);
    emit_close(&call->emitter);
}

static const struct type type_statx = OPAQUE_STRUCT(describe_statx, struct statx);

#define CLASS_FSTAT_AT (CLASS_FILE | CLASS_DESC | CLASS_FSTAT | CLASS_ANY_STAT)

const struct syscall_row stat_rows[] = {
    {"stat", CLASS_FILE | CLASS_STAT | CLASS_ANY_STAT, {&type_path, OUT(&type_stat)}},
    {"lstat", CLASS_FILE | CLASS_LSTAT | CLASS_ANY_STAT, {&type_path, OUT(&type_stat)}},
    {"fstat", CLASS_DESC | CLASS_FSTAT | CLASS_ANY_STAT, {&type_fd, OUT(&type_stat)}},
    {"newfstatat", CLASS_FSTAT_AT, {&type_dirfd, &type_path, OUT(&type_stat), FLAGS(at_flags)}},
    {"statx",
     CLASS_FSTAT_AT,
     {&type_dirfd, &type_path, FLAGS(statx_flags), FLAGS(statx_masks), OUT(&type_statx)}},
    {},
};
