/* Calls that check, make, change or remove a name in the file system. */
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "decode/families.h"
#include "decode/family/file_types.h"

const struct constants at_flags =
    CONSTANTS("AT_???", SYM(AT_SYMLINK_NOFOLLOW), SYM(AT_REMOVEDIR), SYM(AT_SYMLINK_FOLLOW),
              SYM(AT_NO_AUTOMOUNT), SYM(AT_EMPTY_PATH), SYM(AT_RECURSIVE));

static const struct constants access_modes =
    CONSTANTS("?_OK", SYM(F_OK), SYM(R_OK), SYM(W_OK), SYM(X_OK));
static const struct constants access_flags =
    CONSTANTS("AT_???", SYM(AT_SYMLINK_NOFOLLOW), SYM(AT_EACCESS), SYM(AT_EMPTY_PATH));
static const struct constants rename_flags =
    CONSTANTS("RENAME_??", SYM(RENAME_NOREPLACE), SYM(RENAME_EXCHANGE), SYM(RENAME_WHITEOUT));

/* Only a device node has a device number. `detail` gives the argument with the mode. */
static void describe_node_device(struct call *call, const struct value *value)
{
    uint64_t mode = call->args[*(const int *)value->type->detail];

    if (S_ISCHR(mode) || S_ISBLK(mode))
        describe_as(call, &type_device, value->bits);
}

#define NODE_DEVICE(mode_argument) TYPE(describe_node_device, 4, .detail = &(int){mode_argument})
#define CLASS_AT (CLASS_FILE | CLASS_DESC)

const struct syscall_row path_rows[] = {
    {"access", CLASS_FILE, {&type_path, FLAGS(access_modes)}},
    {"faccessat", CLASS_AT, {&type_dirfd, &type_path, FLAGS(access_modes)}},
    {"faccessat2", CLASS_AT, {&type_dirfd, &type_path, FLAGS(access_modes), FLAGS(access_flags)}},
    {"readlink", CLASS_FILE, {&type_path, BYTES(AT_EXIT, RESULT), &type_unsigned}},
    {"readlinkat", CLASS_AT, {&type_dirfd, &type_path, BYTES(AT_EXIT, RESULT), &type_unsigned}},
    {"mkdir", CLASS_FILE, {&type_path, &type_permissions}},
    {"mkdirat", CLASS_AT, {&type_dirfd, &type_path, &type_permissions}},
    {"mknod", CLASS_FILE, {&type_path, &type_file_mode, NODE_DEVICE(1)}},
    {"mknodat", CLASS_AT, {&type_dirfd, &type_path, &type_file_mode, NODE_DEVICE(2)}},
    {"link", CLASS_FILE, {&type_path, &type_path}},
    {"linkat", CLASS_AT, {&type_dirfd, &type_path, &type_dirfd, &type_path, FLAGS(at_flags)}},
    {"symlink", CLASS_FILE, {&type_path, &type_path}},
    {"symlinkat", CLASS_AT, {&type_path, &type_dirfd, &type_path}},
    {"rename", CLASS_FILE, {&type_path, &type_path}},
    {"renameat", CLASS_AT, {&type_dirfd, &type_path, &type_dirfd, &type_path}},
    {"renameat2",
     CLASS_AT,
     {&type_dirfd, &type_path, &type_dirfd, &type_path, FLAGS(rename_flags)}},
    {"unlink", CLASS_FILE, {&type_path}},
    {"unlinkat", CLASS_AT, {&type_dirfd, &type_path, FLAGS(at_flags)}},
    {"rmdir", CLASS_FILE, {&type_path}},
    {"chmod", CLASS_FILE, {&type_path, &type_permissions}},
    {"fchmod", CLASS_DESC, {&type_fd, &type_permissions}},
    {"fchmodat", CLASS_AT, {&type_dirfd, &type_path, &type_permissions}},
    {"chown", CLASS_FILE, {&type_path, &type_uid, &type_uid}},
    {"lchown", CLASS_FILE, {&type_path, &type_uid, &type_uid}},
    {"fchown", CLASS_DESC, {&type_fd, &type_uid, &type_uid}},
    {"fchownat", CLASS_AT, {&type_dirfd, &type_path, &type_uid, &type_uid, FLAGS(at_flags)}},
    {"umask", 0, {&type_permissions}, &type_permissions},
    {},
};
