#include "decode/family/quota.h"

#include <linux/dqblk_xfs.h>
#include <linux/quota.h>

static const struct constants commands = CONSTANTS(
    "Q_???", SYM(Q_SYNC), SYM(Q_QUOTAON), SYM(Q_QUOTAOFF), SYM(Q_GETFMT), SYM(Q_GETINFO),
    SYM(Q_SETINFO), SYM(Q_GETQUOTA), SYM(Q_SETQUOTA), SYM(Q_GETNEXTQUOTA), SYM(Q_XQUOTAON),
    SYM(Q_XQUOTAOFF), SYM(Q_XGETQUOTA), SYM(Q_XSETQLIM), SYM(Q_XGETQSTAT), SYM(Q_XQUOTARM),
    SYM(Q_XQUOTASYNC), SYM(Q_XGETQSTATV), SYM(Q_XGETNEXTQUOTA));
static const struct constants kinds =
    CONSTANTS("???QUOTA", SYM(USRQUOTA), SYM(GRPQUOTA), SYM(PRJQUOTA));
static const struct constants formats = CONSTANTS(
    "QFMT_VFS_???", SYM(QFMT_VFS_OLD), SYM(QFMT_VFS_V0), SYM(QFMT_OCFS2), SYM(QFMT_VFS_V1));
static const struct constants info_flags =
    CONSTANTS("DQF_???", SYM(DQF_ROOT_SQUASH), SYM(DQF_SYS_FILE));
static const struct constants info_members =
    CONSTANTS("IIF_???", SYM(IIF_BGRACE), SYM(IIF_IGRACE), SYM(IIF_FLAGS));
static const struct constants limit_members =
    CONSTANTS("QIF_???", SYM(QIF_BLIMITS), SYM(QIF_SPACE), SYM(QIF_ILIMITS), SYM(QIF_INODES),
              SYM(QIF_BTIME), SYM(QIF_ITIME));
static const struct constants xfs_kinds =
    CONSTANTS("FS_???_QUOTA", SYM(FS_USER_QUOTA), SYM(FS_PROJ_QUOTA), SYM(FS_GROUP_QUOTA));
static const struct constants xfs_states = CONSTANTS(
    "FS_QUOTA_???", SYM(FS_QUOTA_UDQ_ACCT), SYM(FS_QUOTA_UDQ_ENFD), SYM(FS_QUOTA_GDQ_ACCT),
    SYM(FS_QUOTA_GDQ_ENFD), SYM(FS_QUOTA_PDQ_ACCT), SYM(FS_QUOTA_PDQ_ENFD));

static void describe_quota_command(struct call *call, const struct value *value)
{
    struct emitter *emitter = &call->emitter;
    enum constant_style style = emitter->style.constants;

    emit_open_names(emitter);
    emitter->style.constants = CONSTANTS_BY_NAME;
    emit_open_function(emitter, "QCMD");
    emit_enum(emitter, &commands, value->bits >> SUBCMDSHIFT);
    emit_enum(emitter, &kinds, value->bits & SUBCMDMASK);
    emit_close(emitter);
    emitter->style.constants = style;
    emit_close_names(emitter, value->bits, BASE_SIGNED);
}

const struct type type_quota_command = {describe_quota_command, 4};

#define LIMIT_FIELDS(holder)                                                                       \
    FIELD(holder, dqb_bhardlimit, &type_unsigned), FIELD(holder, dqb_bsoftlimit, &type_unsigned),  \
        FIELD(holder, dqb_curspace, &type_unsigned),                                               \
        FIELD(holder, dqb_ihardlimit, &type_unsigned),                                             \
        FIELD(holder, dqb_isoftlimit, &type_unsigned),                                             \
        FIELD(holder, dqb_curinodes, &type_unsigned),                                              \
        FIELD(holder, dqb_btime, &type_unsigned, ONLY_VERBOSE),                                    \
        FIELD(holder, dqb_itime, &type_unsigned, ONLY_VERBOSE),                                    \
        FIELD(holder, dqb_valid, FLAGS(limit_members), ONLY_VERBOSE)

static const struct type type_limits = STRUCT(struct if_dqblk, LIMIT_FIELDS(struct if_dqblk));
static const struct type type_next_limits =
    STRUCT(struct if_nextdqblk, LIMIT_FIELDS(struct if_nextdqblk),
           FIELD(struct if_nextdqblk, dqb_id, &type_unsigned));
static const struct type type_info =
    STRUCT(struct if_dqinfo, FIELD(struct if_dqinfo, dqi_bgrace, &type_unsigned),
           FIELD(struct if_dqinfo, dqi_igrace, &type_unsigned),
           FIELD(struct if_dqinfo, dqi_flags, FLAGS(info_flags)),
           FIELD(struct if_dqinfo, dqi_valid, FLAGS(info_members)));

static const struct type type_xfs_limits = STRUCT(
    fs_disk_quota_t, FIELD(fs_disk_quota_t, d_version, &type_signed),
    FIELD(fs_disk_quota_t, d_flags, FLAGS(xfs_kinds)),
    FIELD(fs_disk_quota_t, d_fieldmask, &type_hex), FIELD(fs_disk_quota_t, d_id, &type_unsigned),
    FIELD(fs_disk_quota_t, d_blk_hardlimit, &type_unsigned),
    FIELD(fs_disk_quota_t, d_blk_softlimit, &type_unsigned),
    FIELD(fs_disk_quota_t, d_ino_hardlimit, &type_unsigned),
    FIELD(fs_disk_quota_t, d_ino_softlimit, &type_unsigned),
    FIELD(fs_disk_quota_t, d_bcount, &type_unsigned),
    FIELD(fs_disk_quota_t, d_icount, &type_unsigned),
    FIELD(fs_disk_quota_t, d_itimer, &type_signed, ONLY_VERBOSE),
    FIELD(fs_disk_quota_t, d_btimer, &type_signed, ONLY_VERBOSE),
    FIELD(fs_disk_quota_t, d_iwarns, &type_unsigned, ONLY_VERBOSE),
    FIELD(fs_disk_quota_t, d_bwarns, &type_unsigned, ONLY_VERBOSE),
    FIELD(fs_disk_quota_t, d_rtb_hardlimit, &type_unsigned, ONLY_VERBOSE),
    FIELD(fs_disk_quota_t, d_rtb_softlimit, &type_unsigned, ONLY_VERBOSE),
    FIELD(fs_disk_quota_t, d_rtbcount, &type_unsigned, ONLY_VERBOSE),
    FIELD(fs_disk_quota_t, d_rtbtimer, &type_signed, ONLY_VERBOSE),
    FIELD(fs_disk_quota_t, d_rtbwarns, &type_unsigned, ONLY_VERBOSE));

/* Both versions of the state have their files' members at these offsets. */
static const struct type type_xfs_file =
    STRUCT(fs_qfilestat_t, FIELD(fs_qfilestat_t, qfs_ino, &type_unsigned),
           FIELD(fs_qfilestat_t, qfs_nblks, &type_unsigned),
           FIELD(fs_qfilestat_t, qfs_nextents, &type_unsigned));

#define GRACE_FIELDS(holder)                                                                       \
    FIELD(holder, qs_btimelimit, &type_signed, ONLY_VERBOSE),                                      \
        FIELD(holder, qs_itimelimit, &type_signed, ONLY_VERBOSE),                                  \
        FIELD(holder, qs_rtbtimelimit, &type_signed, ONLY_VERBOSE),                                \
        FIELD(holder, qs_bwarnlimit, &type_unsigned, ONLY_VERBOSE),                                \
        FIELD(holder, qs_iwarnlimit, &type_unsigned, ONLY_VERBOSE)

static const struct type type_xfs_state =
    STRUCT(fs_quota_stat_t, FIELD(fs_quota_stat_t, qs_version, &type_signed),
           FIELD(fs_quota_stat_t, qs_flags, FLAGS(xfs_states), ONLY_VERBOSE),
           FIELD(fs_quota_stat_t, qs_uquota, &type_xfs_file, ONLY_VERBOSE),
           FIELD(fs_quota_stat_t, qs_gquota, &type_xfs_file, ONLY_VERBOSE),
           FIELD(fs_quota_stat_t, qs_incoredqs, &type_unsigned, ONLY_VERBOSE),
           GRACE_FIELDS(fs_quota_stat_t));
static const struct type type_xfs_versioned_state =
    STRUCT(struct fs_quota_statv, FIELD(struct fs_quota_statv, qs_version, &type_signed),
           FIELD(struct fs_quota_statv, qs_flags, FLAGS(xfs_states), ONLY_VERBOSE),
           FIELD(struct fs_quota_statv, qs_incoredqs, &type_unsigned, ONLY_VERBOSE),
           FIELD(struct fs_quota_statv, qs_uquota, &type_xfs_file, ONLY_VERBOSE),
           FIELD(struct fs_quota_statv, qs_gquota, &type_xfs_file, ONLY_VERBOSE),
           FIELD(struct fs_quota_statv, qs_pquota, &type_xfs_file, ONLY_VERBOSE),
           GRACE_FIELDS(struct fs_quota_statv));

/* clang-format off */
#define QUOTA(command, ...) {QCMD((uint32_t)(command), 0), 0, {#command, 0, {__VA_ARGS__}}}

/* The arguments are the types of a call's first two. */
#define QUOTA_VARIANTS(...) (const struct syscall_variant[]){ \
    QUOTA(Q_SYNC, __VA_ARGS__), \
    QUOTA(Q_QUOTAON, __VA_ARGS__, ENUM(formats), &type_path), \
    QUOTA(Q_QUOTAOFF, __VA_ARGS__), \
    QUOTA(Q_GETFMT, __VA_ARGS__, &type_unused, OUT(ENUM(formats))), \
    QUOTA(Q_GETINFO, __VA_ARGS__, &type_unused, OUT(&type_info)), \
    QUOTA(Q_SETINFO, __VA_ARGS__, &type_unused, IN(&type_info)), \
    QUOTA(Q_GETQUOTA, __VA_ARGS__, &type_uid, OUT(&type_limits)), \
    QUOTA(Q_SETQUOTA, __VA_ARGS__, &type_uid, IN(&type_limits)), \
    QUOTA(Q_GETNEXTQUOTA, __VA_ARGS__, &type_uid, OUT(&type_next_limits)), \
    QUOTA(Q_XQUOTAON, __VA_ARGS__, &type_unused, IN(FLAGS(xfs_states))), \
    QUOTA(Q_XQUOTAOFF, __VA_ARGS__, &type_unused, IN(FLAGS(xfs_states))), \
    QUOTA(Q_XGETQUOTA, __VA_ARGS__, &type_uid, OUT(&type_xfs_limits)), \
    QUOTA(Q_XSETQLIM, __VA_ARGS__, &type_uid, IN(&type_xfs_limits)), \
    QUOTA(Q_XGETQSTAT, __VA_ARGS__, &type_unused, OUT(&type_xfs_state)), \
    QUOTA(Q_XQUOTARM, __VA_ARGS__, &type_unused, IN(FLAGS(xfs_kinds))), \
    QUOTA(Q_XQUOTASYNC, __VA_ARGS__), \
    QUOTA(Q_XGETQSTATV, __VA_ARGS__, &type_unused, OUT(&type_xfs_versioned_state)), \
    QUOTA(Q_XGETNEXTQUOTA, __VA_ARGS__, &type_uid, OUT(&type_xfs_limits)), \
    {}}
/* clang-format on */

const struct selector quota_by_path = {
    0, ~(uint32_t)SUBCMDMASK,
    .tables = VARIANT_TABLES(QUOTA_VARIANTS(&type_quota_command, &type_path))};
const struct selector quota_by_descriptor = {
    1, ~(uint32_t)SUBCMDMASK,
    .tables = VARIANT_TABLES(QUOTA_VARIANTS(&type_fd, &type_quota_command))};
