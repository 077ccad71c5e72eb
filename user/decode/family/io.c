/* Reading, writing, positioning, sizing and syncing. */
#include <fcntl.h>
#include <linux/falloc.h>
#include <sys/file.h>
#include <unistd.h>

#include "decode/families.h"
#include "decode/family/file_types.h"

const struct constants seek_origins = CONSTANTS("SEEK_???", SYM(SEEK_SET), SYM(SEEK_CUR),
                                                SYM(SEEK_END), SYM(SEEK_DATA), SYM(SEEK_HOLE));

static const struct constants file_advice = CONSTANTS(
    "POSIX_FADV_???", SYM(POSIX_FADV_NORMAL), SYM(POSIX_FADV_RANDOM), SYM(POSIX_FADV_SEQUENTIAL),
    SYM(POSIX_FADV_WILLNEED), SYM(POSIX_FADV_DONTNEED), SYM(POSIX_FADV_NOREUSE));

static const struct constants allocation_modes =
    CONSTANTS("FALLOC_FL_???", SYM(FALLOC_FL_KEEP_SIZE), SYM(FALLOC_FL_PUNCH_HOLE),
              SYM(FALLOC_FL_NO_HIDE_STALE), SYM(FALLOC_FL_COLLAPSE_RANGE),
              SYM(FALLOC_FL_ZERO_RANGE), SYM(FALLOC_FL_INSERT_RANGE), SYM(FALLOC_FL_UNSHARE_RANGE));

static const struct constants sync_flags =
    CONSTANTS("SYNC_FILE_RANGE_???", SYM(SYNC_FILE_RANGE_WAIT_BEFORE), SYM(SYNC_FILE_RANGE_WRITE),
              SYM(SYNC_FILE_RANGE_WAIT_AFTER));

static const struct constants lock_operations =
    CONSTANTS("LOCK_???", SYM(LOCK_SH), SYM(LOCK_EX), SYM(LOCK_NB), SYM(LOCK_UN), SYM(LOCK_MAND),
              SYM(LOCK_RW), SYM(LOCK_READ), SYM(LOCK_WRITE));

const struct syscall_row io_rows[] = {
    {"read", CLASS_DESC, {&type_fd, BYTES(AT_EXIT, RESULT), &type_unsigned}},
    {"write", CLASS_DESC, {&type_fd, BYTES(AT_ENTRY, ARG(2)), &type_unsigned}},
    {"pread64", CLASS_DESC, {&type_fd, BYTES(AT_EXIT, RESULT), &type_unsigned, &type_signed}},
    {"pwrite64", CLASS_DESC, {&type_fd, BYTES(AT_ENTRY, ARG(2)), &type_unsigned, &type_signed}},
    {"lseek", CLASS_DESC, {&type_fd, &type_signed, ENUM(seek_origins)}},
    {"fadvise64", CLASS_DESC, {&type_fd, &type_signed, &type_unsigned, ENUM(file_advice)}},
    {"readahead", CLASS_DESC, {&type_fd, &type_signed, &type_unsigned}},
    {"fallocate", CLASS_DESC, {&type_fd, FLAGS(allocation_modes), &type_signed, &type_signed}},
    {"flock", CLASS_DESC, {&type_fd, FLAGS(lock_operations)}},
    {"truncate", CLASS_FILE, {&type_path, &type_unsigned}},
    {"ftruncate", CLASS_DESC, {&type_fd, &type_unsigned}},
    {"fsync", CLASS_DESC, {&type_fd}},
    {"fdatasync", CLASS_DESC, {&type_fd}},
    {"sync_file_range", CLASS_DESC, {&type_fd, &type_signed, &type_signed, FLAGS(sync_flags)}},
    {"syncfs", CLASS_DESC, {&type_fd}},
    {"sync"},
    {},
};
