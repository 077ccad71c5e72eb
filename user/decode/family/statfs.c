/* A file system's status. */
#include <asm/statfs.h>
#include <linux/magic.h>

#include "decode/families.h"
#include "decode/scalars.h"

static const struct constants file_systems = CONSTANTS(
    NULL, SYM(ADFS_SUPER_MAGIC), SYM(AFFS_SUPER_MAGIC), SYM(AFS_SUPER_MAGIC),
    SYM(AUTOFS_SUPER_MAGIC), SYM(CEPH_SUPER_MAGIC), SYM(CODA_SUPER_MAGIC), SYM(CRAMFS_MAGIC),
    SYM(CRAMFS_MAGIC_WEND), SYM(DEBUGFS_MAGIC), SYM(SECURITYFS_MAGIC), SYM(SELINUX_MAGIC),
    SYM(SMACK_MAGIC), SYM(RAMFS_MAGIC), SYM(TMPFS_MAGIC), SYM(HUGETLBFS_MAGIC), SYM(SQUASHFS_MAGIC),
    SYM(ECRYPTFS_SUPER_MAGIC), SYM(EFS_SUPER_MAGIC), SYM(EROFS_SUPER_MAGIC_V1),
    SYM(EXT2_SUPER_MAGIC), SYM(XENFS_SUPER_MAGIC), SYM(BTRFS_SUPER_MAGIC), SYM(NILFS_SUPER_MAGIC),
    SYM(F2FS_SUPER_MAGIC), SYM(HPFS_SUPER_MAGIC), SYM(ISOFS_SUPER_MAGIC), SYM(JFFS2_SUPER_MAGIC),
    SYM(XFS_SUPER_MAGIC), SYM(PSTOREFS_MAGIC), SYM(EFIVARFS_MAGIC), SYM(HOSTFS_SUPER_MAGIC),
    SYM(OVERLAYFS_SUPER_MAGIC), SYM(FUSE_SUPER_MAGIC), SYM(MINIX_SUPER_MAGIC),
    SYM(MINIX_SUPER_MAGIC2), SYM(MINIX2_SUPER_MAGIC), SYM(MINIX2_SUPER_MAGIC2),
    SYM(MINIX3_SUPER_MAGIC), SYM(MSDOS_SUPER_MAGIC), SYM(EXFAT_SUPER_MAGIC), SYM(NCP_SUPER_MAGIC),
    SYM(NFS_SUPER_MAGIC), SYM(OCFS2_SUPER_MAGIC), SYM(OPENPROM_SUPER_MAGIC), SYM(QNX4_SUPER_MAGIC),
    SYM(QNX6_SUPER_MAGIC), SYM(AFS_FS_MAGIC), SYM(REISERFS_SUPER_MAGIC), SYM(SMB_SUPER_MAGIC),
    SYM(CIFS_SUPER_MAGIC), SYM(SMB2_SUPER_MAGIC), SYM(CGROUP_SUPER_MAGIC), SYM(CGROUP2_SUPER_MAGIC),
    SYM(TRACEFS_MAGIC), SYM(V9FS_MAGIC), SYM(BDEVFS_MAGIC), SYM(DAXFS_MAGIC), SYM(BINFMTFS_MAGIC),
    SYM(DEVPTS_SUPER_MAGIC), SYM(BINDERFS_SUPER_MAGIC), SYM(FUTEXFS_SUPER_MAGIC), SYM(PIPEFS_MAGIC),
    SYM(PROC_SUPER_MAGIC), SYM(SOCKFS_MAGIC), SYM(SYSFS_MAGIC), SYM(USBDEVICE_SUPER_MAGIC),
    SYM(MTD_INODE_FS_MAGIC), SYM(ANON_INODE_FS_MAGIC), SYM(BTRFS_TEST_MAGIC), SYM(NSFS_MAGIC),
    SYM(BPF_FS_MAGIC), SYM(AAFS_MAGIC), SYM(ZONEFS_MAGIC), SYM(UDF_SUPER_MAGIC), SYM(DMA_BUF_MAGIC),
    SYM(DEVMEM_MAGIC), SYM(SECRETMEM_MAGIC), SYM(STACK_END_MAGIC),
    /* These are private to their drivers, out of the tree or gone from it. */
    {0x1161970, "GFS2_MAGIC"}, {0x1badface, "BFS_MAGIC"}, {0x4244, "HFS_SUPER_MAGIC"},
    {0x62656570, "CONFIGFS_MAGIC"}, {0x65735543, "FUSE_CTL_SUPER_MAGIC"}, {0x7275, "ROMFS_MAGIC"},
    {0x2fc12fc1, "ZFS_SUPER_MAGIC"}, {0x3153464a, "JFS_SUPER_MAGIC"}, {0x5346544e, "NTFS_SB_MAGIC"},
    {0x24051905, "UBIFS_SUPER_MAGIC"}, {0x482b, "HFSPLUS_SUPER_MAGIC"},
    {0xa501fcf5, "VXFS_SUPER_MAGIC"}, {0x11954, "UFS_MAGIC"}, {0x54190100, "UFS_CIGAM"},
    {0x42465331, "BEFS_SUPER_MAGIC"}, {0x47504653, "GPFS_SUPER_MAGIC"}, {0x137d, "EXT_SUPER_MAGIC"},
    {0xef51, "EXT2_OLD_SUPER_MAGIC"}, {0x1373, "DEVFS_SUPER_MAGIC"},
    {0x12fd16d, "XIAFS_SUPER_MAGIC"}, {0x12ff7b4, "XENIX_SUPER_MAGIC"},
    {0x12ff7b5, "SYSV4_SUPER_MAGIC"}, {0x12ff7b6, "SYSV2_SUPER_MAGIC"},
    {0x12ff7b7, "COH_SUPER_MAGIC"}, {0x61756673, "AUFS_SUPER_MAGIC"},
    {0x13661366, "BALLOON_KVM_MAGIC"}, {0x58295829, "ZSMALLOC_MAGIC"}, {0x33, "Z3FOLD_MAGIC"},
    {0xc7571590, "PPC_CMM_MAGIC"});

#define ST_VALID 0x20

static const struct constants mount_flags = CONSTANTS(
    "ST_???", SYM(ST_VALID), {0x1, "ST_RDONLY"}, {0x2, "ST_NOSUID"}, {0x4, "ST_NODEV"},
    {0x8, "ST_NOEXEC"}, {0x10, "ST_SYNCHRONOUS"}, {0x40, "ST_MANDLOCK"}, {0x400, "ST_NOATIME"},
    {0x800, "ST_NODIRATIME"}, {0x1000, "ST_RELATIME"}, {0x2000, "ST_NOSYMFOLLOW"});

static const struct type type_fsid =
    STRUCT(__kernel_fsid_t, FIELD(__kernel_fsid_t, val, INLINE_ARRAY(&type_hex32)));

static void describe_statfs(struct call *call, const struct value *value)
{
    const struct statfs *status = value->bytes;

    emit_open_struct(&call->emitter);
    describe_fields(call, value);
    if (status->f_flags & ST_VALID)
        describe_member(call, "f_flags", LONG_FLAGS(mount_flags), status->f_flags);
    emit_close(&call->emitter);
}

static const struct type type_statfs = CUSTOM_STRUCT(
    describe_statfs, struct statfs, FIELD(struct statfs, f_type, LONG_ENUM(file_systems)),
    FIELD(struct statfs, f_bsize, &type_unsigned), FIELD(struct statfs, f_blocks, &type_unsigned),
    FIELD(struct statfs, f_bfree, &type_unsigned), FIELD(struct statfs, f_bavail, &type_unsigned),
    FIELD(struct statfs, f_files, &type_unsigned), FIELD(struct statfs, f_ffree, &type_unsigned),
    FIELD(struct statfs, f_fsid, &type_fsid), FIELD(struct statfs, f_namelen, &type_unsigned),
    FIELD(struct statfs, f_frsize, &type_unsigned));

static void describe_short_device(struct call *call, const struct value *value)
{
    describe_as(call, &type_device, value->bits);
}

const struct syscall_row statfs_rows[] = {
    {"statfs", CLASS_FILE | CLASS_STATFS | CLASS_ANY_STATFS, {&type_path, OUT(&type_statfs)}},
    {"fstatfs", CLASS_DESC | CLASS_FSTATFS | CLASS_ANY_STATFS, {&type_fd, OUT(&type_statfs)}},
    {"ustat", CLASS_ANY_STATFS, {TYPE(describe_short_device, 4), &type_address}},
    {"sysfs", 0, {&type_hex, &type_hex, &type_hex}},
    {},
};
