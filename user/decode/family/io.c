/* Reading, writing and positioning. */
#include <fcntl.h>
#include <unistd.h>

#include "decode/families.h"
#include "decode/family/file_types.h"

const struct constants seek_origins = CONSTANTS("SEEK_???", SYM(SEEK_SET), SYM(SEEK_CUR),
                                                SYM(SEEK_END), SYM(SEEK_DATA), SYM(SEEK_HOLE));

static const struct constants file_advice = CONSTANTS(
    "POSIX_FADV_???", SYM(POSIX_FADV_NORMAL), SYM(POSIX_FADV_RANDOM), SYM(POSIX_FADV_SEQUENTIAL),
    SYM(POSIX_FADV_WILLNEED), SYM(POSIX_FADV_DONTNEED), SYM(POSIX_FADV_NOREUSE));

const struct syscall_row io_rows[] = {
    {"read", CLASS_DESC, {&type_fd, BYTES(AT_EXIT, RESULT), &type_unsigned}},
    {"write", CLASS_DESC, {&type_fd, BYTES(AT_ENTRY, ARG(2)), &type_unsigned}},
    {"pread64", CLASS_DESC, {&type_fd, BYTES(AT_EXIT, RESULT), &type_unsigned, &type_signed}},
    {"pwrite64", CLASS_DESC, {&type_fd, BYTES(AT_ENTRY, ARG(2)), &type_unsigned, &type_signed}},
    {"lseek", CLASS_DESC, {&type_fd, &type_signed, ENUM(seek_origins)}},
    {"copy_file_range",
     CLASS_DESC,
     {&type_fd, IN(&type_s64), &type_fd, IN(&type_s64), &type_unsigned, &type_uint}},
    {"fadvise64", CLASS_DESC, {&type_fd, &type_signed, &type_unsigned, ENUM(file_advice)}},
    {"ftruncate", CLASS_DESC, {&type_fd, &type_unsigned}},
    {"fsync", CLASS_DESC, {&type_fd}},
    {"fdatasync", CLASS_DESC, {&type_fd}},
    {},
};
