/* Mounts, swap and quotas. */
#include <limits.h>
#include <linux/fcntl.h>
#include <linux/mount.h>

#include "decode/families.h"
#include "decode/family/file_types.h"
#include "decode/family/quota.h"

#define MOUNT_FLAGS_ARGUMENT 3
#define LARGEST_BINARY_OPTION (1 << 20)
#define LARGEST_ATTRIBUTES 4096

/* The kernel's headers do not export these, and the C library's clash with them. */
enum {
    MNT_FORCE = 1,
    MNT_DETACH = 2,
    MNT_EXPIRE = 4,
    UMOUNT_NOFOLLOW = 8
};
enum {
    SWAP_FLAG_PRIO_MASK = 0x7fff,
    SWAP_FLAG_PREFER = 0x8000,
    SWAP_FLAG_DISCARD = 0x10000,
    SWAP_FLAG_DISCARD_ONCE = 0x20000,
    SWAP_FLAG_DISCARD_PAGES = 0x40000,
};

static const struct constants mount_flags = CONSTANTS(
    "MS_???", SYM(MS_RDONLY), SYM(MS_NOSUID), SYM(MS_NODEV), SYM(MS_NOEXEC), SYM(MS_SYNCHRONOUS),
    SYM(MS_REMOUNT), SYM(MS_MANDLOCK), SYM(MS_DIRSYNC), SYM(MS_NOSYMFOLLOW), SYM(MS_NOATIME),
    SYM(MS_NODIRATIME), SYM(MS_BIND), SYM(MS_MOVE), SYM(MS_REC), SYM(MS_SILENT), SYM(MS_POSIXACL),
    SYM(MS_UNBINDABLE), SYM(MS_PRIVATE), SYM(MS_SLAVE), SYM(MS_SHARED), SYM(MS_RELATIME),
    SYM(MS_KERNMOUNT), SYM(MS_I_VERSION), SYM(MS_STRICTATIME), SYM(MS_LAZYTIME), SYM(MS_SUBMOUNT),
    SYM(MS_NOREMOTELOCK), SYM(MS_NOSEC), SYM(MS_BORN), SYM(MS_ACTIVE), {1U << 31, "MS_NOUSER"});
static const struct constants unmount_flags =
    CONSTANTS("MNT_???", SYM(MNT_FORCE), SYM(MNT_DETACH), SYM(MNT_EXPIRE), SYM(UMOUNT_NOFOLLOW));
static const struct constants swap_flags =
    CONSTANTS("SWAP_FLAG_???", SYM(SWAP_FLAG_PREFER), SYM(SWAP_FLAG_DISCARD),
              SYM(SWAP_FLAG_DISCARD_ONCE), SYM(SWAP_FLAG_DISCARD_PAGES));
static const struct constants tree_flags =
    CONSTANTS("OPEN_TREE_???", SYM(OPEN_TREE_CLONE), SYM(OPEN_TREE_CLOEXEC),
              SYM(AT_SYMLINK_NOFOLLOW), SYM(AT_REMOVEDIR), SYM(AT_SYMLINK_FOLLOW),
              SYM(AT_NO_AUTOMOUNT), SYM(AT_EMPTY_PATH), SYM(AT_RECURSIVE));
static const struct constants move_flags = CONSTANTS(
    "MOVE_MOUNT_???", SYM(MOVE_MOUNT_F_SYMLINKS), SYM(MOVE_MOUNT_F_AUTOMOUNTS),
    SYM(MOVE_MOUNT_F_EMPTY_PATH), SYM(MOVE_MOUNT_T_SYMLINKS), SYM(MOVE_MOUNT_T_AUTOMOUNTS),
    SYM(MOVE_MOUNT_T_EMPTY_PATH), SYM(MOVE_MOUNT_SET_GROUP));
static const struct constants fsopen_flags = CONSTANTS("FSOPEN_???", SYM(FSOPEN_CLOEXEC));
static const struct constants fsmount_flags = CONSTANTS("FSMOUNT_???", SYM(FSMOUNT_CLOEXEC));
static const struct constants fspick_flags =
    CONSTANTS("FSPICK_???", SYM(FSPICK_CLOEXEC), SYM(FSPICK_SYMLINK_NOFOLLOW),
              SYM(FSPICK_NO_AUTOMOUNT), SYM(FSPICK_EMPTY_PATH));
static const struct constants setattr_flags =
    CONSTANTS("AT_???", SYM(AT_SYMLINK_NOFOLLOW), SYM(AT_NO_AUTOMOUNT), SYM(AT_EMPTY_PATH),
              SYM(AT_RECURSIVE));
static const struct constants propagations =
    CONSTANTS("MS_???", SYM(MS_UNBINDABLE), SYM(MS_PRIVATE), SYM(MS_SLAVE), SYM(MS_SHARED));

#define FIRST_ATTRIBUTES                                                                           \
    SYM(MOUNT_ATTR_RDONLY), SYM(MOUNT_ATTR_NOSUID), SYM(MOUNT_ATTR_NODEV), SYM(MOUNT_ATTR_NOEXEC), \
        SYM(MOUNT_ATTR_NOATIME), SYM(MOUNT_ATTR_STRICTATIME), SYM(MOUNT_ATTR_NODIRATIME)

static const struct constants fsmount_attributes = CONSTANTS("MOUNT_ATTR_???", FIRST_ATTRIBUTES);
static const struct constants attributes = CONSTANTS(
    "MOUNT_ATTR_???", FIRST_ATTRIBUTES, SYM(MOUNT_ATTR_IDMAP), SYM(MOUNT_ATTR_NOSYMFOLLOW));

static uint64_t without_magic(uint64_t flags)
{
    return (flags & MS_MGC_MSK) == MS_MGC_VAL ? flags & ~(uint64_t)MS_MGC_MSK : flags;
}

static void describe_mount_flags(struct call *call, const struct value *value)
{
    struct emitter *emitter = &call->emitter;
    uint64_t flags = without_magic(value->bits);

    emit_open_phrase(emitter, "|");
    if (flags != value->bits)
        emit_constant(emitter, "MS_MGC_VAL", MS_MGC_VAL, BASE_HEX);
    if (flags || !value->bits)
        emit_flags(emitter, &mount_flags, flags);
    emit_close(emitter);
}

/* The flags with which mount ignores its type and its data. */
#define WITHOUT_DATA (MS_BIND | MS_MOVE | MS_SHARED | MS_PRIVATE | MS_SLAVE | MS_UNBINDABLE)

static void describe_filesystem_type(struct call *call, const struct value *pointer)
{
    if (without_magic(call->args[MOUNT_FLAGS_ARGUMENT]) & (WITHOUT_DATA | MS_REMOUNT))
        emit_address(&call->emitter, pointer->bits);
    else
        describe_string(call, pointer);
}

static void describe_mount_data(struct call *call, const struct value *pointer)
{
    uint64_t flags = without_magic(call->args[MOUNT_FLAGS_ARGUMENT]);

    if (flags & WITHOUT_DATA && !(flags & MS_REMOUNT))
        emit_address(&call->emitter, pointer->bits);
    else
        describe_string(call, pointer);
}

#define MOUNT_TEXT(function)                                                                       \
    POINTER(function, AT_ENTRY, &type_byte, .shape = SHAPE_STRING, .portable = true)

static void describe_swap_flags(struct call *call, const struct value *value)
{
    struct emitter *emitter = &call->emitter;
    uint64_t flags = value->bits & ~(uint64_t)SWAP_FLAG_PRIO_MASK;

    emit_open_phrase(emitter, "|");
    if (flags)
        emit_flags(emitter, &swap_flags, flags);
    emit_unsigned(emitter, value->bits & SWAP_FLAG_PRIO_MASK);
    emit_close(emitter);
}

static void describe_binary_option(struct call *call, const struct value *pointer)
{
    if ((uint32_t)call->args[4] <= LARGEST_BINARY_OPTION)
        describe_binary(call, pointer);
    else
        emit_address(&call->emitter, pointer->bits);
}

#define BINARY_OPTION                                                                              \
    POINTER(describe_binary_option, AT_ENTRY, &type_byte, .count = INT_ARG(4), .portable = true)

static const struct syscall_variant configurations[] = {
    VARIANT(FSCONFIG_SET_FLAG, {&type_fd, &type_command, &type_string, &type_address, &type_int}),
    VARIANT(FSCONFIG_SET_STRING, {&type_fd, &type_command, &type_string, &type_string, &type_int}),
    VARIANT(FSCONFIG_SET_BINARY, {&type_fd, &type_command, &type_string, BINARY_OPTION, &type_int}),
    VARIANT(FSCONFIG_SET_PATH, {&type_fd, &type_command, &type_string, &type_path, &type_dirfd}),
    VARIANT(FSCONFIG_SET_PATH_EMPTY,
            {&type_fd, &type_command, &type_string, &type_path, &type_dirfd}),
    VARIANT(FSCONFIG_SET_FD, {&type_fd, &type_command, &type_string, &type_address, &type_fd}),
    {},
};

static const struct constants context_commands =
    CONSTANTS("FSCONFIG_???", SYM(FSCONFIG_CMD_CREATE), SYM(FSCONFIG_CMD_RECONFIGURE));

static void describe_attributes(struct call *call, const struct value *pointer)
{
    const struct capture *capture = call_capture(call, CAPTURED_AT_ENTRY, pointer->bits);
    size_t size = LESSER(pointer_count(call, pointer, CAPTURED_AT_ENTRY), LARGEST_ATTRIBUTES);

    if (!pointer_begin(call, pointer))
        return;
    if (size < MOUNT_ATTR_SIZE_VER0 || !capture || capture->length < MOUNT_ATTR_SIZE_VER0) {
        describe_unreadable(call, pointer->bits);
        return;
    }

    const struct mount_attr *attr = (const struct mount_attr *)capture->bytes;
    bool has_fd =
        (attr->attr_set | attr->attr_clr) & MOUNT_ATTR_IDMAP && attr->userns_fd <= INT_MAX;

    emit_open_struct(&call->emitter);
    describe_member(call, "attr_set", TYPE(describe_flags, 8, .constants = &attributes),
                    attr->attr_set);
    describe_member(call, "attr_clr", TYPE(describe_flags, 8, .constants = &attributes),
                    attr->attr_clr);
    describe_member(call, "propagation", TYPE(describe_enum, 8, .constants = &propagations),
                    attr->propagation);
    describe_member(call, "userns_fd", has_fd ? &type_fd : &type_u64, attr->userns_fd);
    describe_extension(call, pointer->bits, MOUNT_ATTR_SIZE_VER0, size);
    emit_close(&call->emitter);
}

static const struct type type_attributes = {
    describe_attributes, .element = TYPE(describe_hex, 1), .direction = AT_ENTRY,
    .count = ARG(4),     .limit = LARGEST_ATTRIBUTES,      .portable = true};

const struct syscall_row mount_rows[] = {
    {"mount",
     CLASS_FILE,
     {&type_path, &type_path, MOUNT_TEXT(describe_filesystem_type), TYPE(describe_mount_flags),
      MOUNT_TEXT(describe_mount_data)}},
    {"umount2", CLASS_FILE, {&type_path, FLAGS(unmount_flags)}},
    {"pivot_root", CLASS_FILE, {&type_path, &type_path}},
    {"open_tree", CLASS_DESC | CLASS_FILE, {&type_dirfd, &type_path, FLAGS(tree_flags)}, &type_fd},
    {"move_mount",
     CLASS_DESC | CLASS_FILE,
     {&type_dirfd, &type_path, &type_dirfd, &type_path, FLAGS(move_flags)}},
    {"fsopen", CLASS_DESC, {&type_string, FLAGS(fsopen_flags)}, &type_fd},
    {"fsconfig",
     CLASS_DESC | CLASS_FILE,
     {&type_fd, ENUM(context_commands), &type_address, &type_address, &type_int},
     .selector = &(struct selector){1, .tables = VARIANT_TABLES(configurations)}},
    {"fsmount", CLASS_DESC, {&type_fd, FLAGS(fsmount_flags), FLAGS(fsmount_attributes)}, &type_fd},
    {"fspick", CLASS_DESC | CLASS_FILE, {&type_dirfd, &type_path, FLAGS(fspick_flags)}, &type_fd},
    {"mount_setattr",
     CLASS_DESC | CLASS_FILE,
     {&type_dirfd, &type_path, FLAGS(setattr_flags), &type_attributes, &type_unsigned}},
    {"swapon", CLASS_FILE, {&type_path, TYPE(describe_swap_flags, 4)}},
    {"swapoff", CLASS_FILE, {&type_path}},
    {"quotactl",
     CLASS_FILE,
     {&type_quota_command, &type_path, &type_uid, &type_address},
     .selector = &quota_by_path},
    {"quotactl_fd",
     CLASS_DESC,
     {&type_fd, &type_quota_command, &type_uid, &type_address},
     .selector = &quota_by_descriptor},
    {},
};
