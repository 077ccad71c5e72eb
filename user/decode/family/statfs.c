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
    SYM(RDTGROUP_SUPER_MAGIC), SYM(TRACEFS_MAGIC), SYM(V9FS_MAGIC), SYM(BDEVFS_MAGIC),
    SYM(DAXFS_MAGIC), SYM(BINFMTFS_MAGIC), SYM(DEVPTS_SUPER_MAGIC), SYM(BINDERFS_SUPER_MAGIC),
    SYM(FUTEXFS_SUPER_MAGIC), SYM(PIPEFS_MAGIC), SYM(PROC_SUPER_MAGIC), SYM(SOCKFS_MAGIC),
    SYM(SYSFS_MAGIC), SYM(USBDEVICE_SUPER_MAGIC), SYM(MTD_INODE_FS_MAGIC), SYM(ANON_INODE_FS_MAGIC),
    SYM(BTRFS_TEST_MAGIC), SYM(NSFS_MAGIC), SYM(BPF_FS_MAGIC), SYM(AAFS_MAGIC), SYM(ZONEFS_MAGIC),
    SYM(UDF_SUPER_MAGIC), SYM(DMA_BUF_MAGIC), SYM(DEVMEM_MAGIC), SYM(SECRETMEM_MAGIC));

#define ST_VALID 0x20

static const struct constants mount_flags = CONSTANTS(
    "ST_???", SYM(ST_VALID), {0x1, "ST_RDONLY"}, {0x2, "ST_NOSUID"}, {0x4, "ST_NODEV"},
    {0x8, "ST_NOEXEC"}, {0x10, "ST_SYNCHRONOUS"}, {0x40, "ST_MANDLOCK"}, {0x400, "ST_NOATIME"},
    {0x800, "ST_NODIRATIME"}, {0x1000, "ST_RELATIME"}, {0x2000, "ST_NOSYMFOLLOW"});

static const struct type type_fsid =
    STRUCT(__kernel_fsid_t, FIELD(__kernel_fsid_t, val, INLINE_ARRAY(&type_hex32)));

static const struct type type_statfs = STRUCT(
    struct statfs, FIELD(struct statfs, f_type, LONG_ENUM(file_systems)),
    FIELD(struct statfs, f_bsize, &type_unsigned), FIELD(struct statfs, f_blocks, &type_unsigned),
    FIELD(struct statfs, f_bfree, &type_unsigned), FIELD(struct statfs, f_bavail, &type_unsigned),
    FIELD(struct statfs, f_files, &type_unsigned), FIELD(struct statfs, f_ffree, &type_unsigned),
    FIELD(struct statfs, f_fsid, &type_fsid), FIELD(struct statfs, f_namelen, &type_unsigned),
    FIELD(struct statfs, f_frsize, &type_unsigned),
    FIELD(struct statfs, f_flags, LONG_FLAGS(mount_flags)));

const struct syscall_row statfs_rows[] = {
    {"statfs", CLASS_FILE | CLASS_STATFS | CLASS_ANY_STATFS, {&type_path, OUT(&type_statfs)}},
    {"fstatfs", CLASS_DESC | CLASS_FSTATFS | CLASS_ANY_STATFS, {&type_fd, OUT(&type_statfs)}},
    {},
};
