/* A file's status. */
#include <fcntl.h>
#include <sys/stat.h>

#include "decode/families.h"
#include "decode/family/file_types.h"
#include "decode/family/time_types.h"

static void describe_time(struct call *call, const char *name, const char *fraction_name,
                          struct timespec time)
{
    describe_member(call, name, &type_s64, time.tv_sec);
    comment_date(call, time.tv_sec, time.tv_nsec, 9);
    describe_member(call, fraction_name, &type_u64, time.tv_nsec);
}

static void describe_stat(struct call *call, const struct value *value)
{
    static const struct field mode = FIELD(struct stat, st_mode, &type_file_mode);
    const struct stat *status = value->bytes;
    bool verbose = call->style.verbose;

    emit_open_struct(&call->emitter);
    if (verbose) {
        describe_member(call, "st_dev", &type_device, status->st_dev);
        describe_member(call, "st_ino", &type_u64, status->st_ino);
    }
    describe_field(call, value, &mode);
    if (verbose) {
        describe_member(call, "st_nlink", &type_u64, status->st_nlink);
        describe_member(call, "st_uid", &type_uint, status->st_uid);
        describe_member(call, "st_gid", &type_uint, status->st_gid);
        describe_member(call, "st_blksize", &type_u64, status->st_blksize);
        describe_member(call, "st_blocks", &type_u64, status->st_blocks);
    }
    if (S_ISCHR(status->st_mode) || S_ISBLK(status->st_mode))
        describe_member(call, "st_rdev", &type_device, status->st_rdev);
    else
        describe_member(call, "st_size", &type_u64, status->st_size);
    if (verbose) {
        describe_time(call, "st_atime", "st_atime_nsec", status->st_atim);
        describe_time(call, "st_mtime", "st_mtime_nsec", status->st_mtim);
        describe_time(call, "st_ctime", "st_ctime_nsec", status->st_ctim);
    } else {
        emit_abbreviated(&call->emitter);
    }
    emit_close(&call->emitter);
}

/* On a 64-bit machine the C library's structure is the kernel's. */
static const struct type type_stat = OPAQUE_STRUCT(describe_stat, struct stat);

static const struct constants sync_kinds =
    CONSTANTS(NULL, SYM(AT_STATX_SYNC_AS_STAT), SYM(AT_STATX_FORCE_SYNC), SYM(AT_STATX_DONT_SYNC));

static void describe_statx_flags(struct call *call, const struct value *value)
{
    uint64_t sync = value->bits & AT_STATX_SYNC_TYPE;
    uint64_t others = value->bits - sync;

    emit_open_phrase(&call->emitter, "|");
    /* With -X raw, strace leaves a gap where the zero would be. */
    if (!sync && call->emitter.style.constants == CONSTANTS_RAW && !call->emitter.style.json)
        emit_word(&call->emitter, "");
    else
        emit_flags(&call->emitter, &sync_kinds, sync);
    if (others)
        emit_flags(&call->emitter, &(struct constants){NULL, at_flags.entries}, others);
    emit_close(&call->emitter);
}

static const struct constants statx_masks =
    CONSTANTS("STATX_???", SYM(STATX_ALL), SYM(STATX_BASIC_STATS), SYM(STATX_TYPE), SYM(STATX_MODE),
              SYM(STATX_NLINK), SYM(STATX_UID), SYM(STATX_GID), SYM(STATX_ATIME), SYM(STATX_MTIME),
              SYM(STATX_CTIME), SYM(STATX_INO), SYM(STATX_SIZE), SYM(STATX_BLOCKS),
              SYM(STATX_BTIME), SYM(STATX_MNT_ID), SYM(STATX_DIOALIGN));

static const struct constants statx_attributes = CONSTANTS(
    "STATX_ATTR_???", SYM(STATX_ATTR_COMPRESSED), SYM(STATX_ATTR_IMMUTABLE), SYM(STATX_ATTR_APPEND),
    SYM(STATX_ATTR_NODUMP), SYM(STATX_ATTR_ENCRYPTED), SYM(STATX_ATTR_AUTOMOUNT),
    SYM(STATX_ATTR_MOUNT_ROOT), SYM(STATX_ATTR_VERITY), SYM(STATX_ATTR_DAX));

static void describe_timestamp(struct call *call, const struct value *value)
{
    const struct statx_timestamp *time = value->bytes;

    describe_struct(call, value);
    comment_date(call, time->tv_sec, time->tv_nsec, 9);
}

static const struct type type_timestamp = CUSTOM_STRUCT(
    describe_timestamp, struct statx_timestamp, FIELD(struct statx_timestamp, tv_sec, &type_signed),
    FIELD(struct statx_timestamp, tv_nsec, &type_unsigned));

#define STATX_FIELD(member, ...) FIELD(struct statx, member, __VA_ARGS__)

static const struct statx_member {
    uint32_t mask; /* it is valid if stx_mask has one of these bits; 0 for always */
    struct field field;
} statx_members[] = {
    {0, STATX_FIELD(stx_mask, FLAGS(statx_masks))},
    {0, STATX_FIELD(stx_blksize, &type_unsigned, ONLY_VERBOSE)},
    {0, STATX_FIELD(stx_attributes, LONG_FLAGS(statx_attributes))},
    {STATX_NLINK, STATX_FIELD(stx_nlink, &type_unsigned, ONLY_VERBOSE)},
    {STATX_UID, STATX_FIELD(stx_uid, &type_uid, ONLY_VERBOSE)},
    {STATX_GID, STATX_FIELD(stx_gid, &type_uid, ONLY_VERBOSE)},
    {STATX_TYPE | STATX_MODE, STATX_FIELD(stx_mode, &type_file_mode)},
    {STATX_INO, STATX_FIELD(stx_ino, &type_unsigned, ONLY_VERBOSE)},
    {STATX_SIZE, STATX_FIELD(stx_size, &type_unsigned)},
    {STATX_BLOCKS, STATX_FIELD(stx_blocks, &type_unsigned, ONLY_VERBOSE)},
    {0, STATX_FIELD(stx_attributes_mask, LONG_FLAGS(statx_attributes), ONLY_VERBOSE)},
    {STATX_ATIME, STATX_FIELD(stx_atime, &type_timestamp, ONLY_VERBOSE)},
    {STATX_BTIME, STATX_FIELD(stx_btime, &type_timestamp, ONLY_VERBOSE)},
    {STATX_CTIME, STATX_FIELD(stx_ctime, &type_timestamp, ONLY_VERBOSE)},
    {STATX_MTIME, STATX_FIELD(stx_mtime, &type_timestamp, ONLY_VERBOSE)},
    {0, STATX_FIELD(stx_rdev_major, &type_unsigned, ONLY_VERBOSE)},
    {0, STATX_FIELD(stx_rdev_minor, &type_unsigned, ONLY_VERBOSE)},
    {0, STATX_FIELD(stx_dev_major, &type_unsigned, ONLY_VERBOSE)},
    {0, STATX_FIELD(stx_dev_minor, &type_unsigned, ONLY_VERBOSE)},
    {STATX_MNT_ID, STATX_FIELD(stx_mnt_id, &type_hex, ONLY_VERBOSE)},
    {STATX_DIOALIGN, STATX_FIELD(stx_dio_mem_align, &type_unsigned, ONLY_VERBOSE)},
    {STATX_DIOALIGN, STATX_FIELD(stx_dio_offset_align, &type_unsigned, ONLY_VERBOSE)},
    {},
};

static void describe_statx(struct call *call, const struct value *value)
{
    const struct statx *status = value->bytes;

    emit_open_struct(&call->emitter);
    for (const struct statx_member *member = statx_members; member->field.name; member++)
        if ((!member->mask || status->stx_mask & member->mask) &&
            (call->style.verbose || !(member->field.flags & ONLY_VERBOSE)))
            describe_field(call, value, &member->field);
    if (!call->style.verbose)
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
     {&type_dirfd, &type_path, TYPE(describe_statx_flags, 4), FLAGS(statx_masks),
      OUT(&type_statx, .portable = true)}},
    {},
};
