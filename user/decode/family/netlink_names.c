/* The types and flags of netlink messages, which each protocol defines for itself. */
#include <netinet/in.h>
#include <string.h>

#include <linux/audit.h>
#include <linux/cryptouser.h>
#include <linux/inet_diag.h>
#include <linux/netfilter/ipset/ip_set.h>
#include <linux/netfilter/nf_tables.h>
#include <linux/netfilter/nf_tables_compat.h>
#include <linux/netfilter/nfnetlink.h>
#include <linux/netfilter/nfnetlink_acct.h>
#include <linux/netfilter/nfnetlink_conntrack.h>
#include <linux/netfilter/nfnetlink_cthelper.h>
#include <linux/netfilter/nfnetlink_cttimeout.h>
#include <linux/netfilter/nfnetlink_hook.h>
#include <linux/netfilter/nfnetlink_log.h>
#include <linux/netfilter/nfnetlink_osf.h>
#include <linux/netfilter/nfnetlink_queue.h>
#include <linux/rtnetlink.h>
#include <linux/selinux_netlink.h>
#include <linux/sock_diag.h>
#include <linux/xfrm.h>

#include "decode/family/socket_types.h"
#include "decode/netlink_families.h"

#define AUDIT_FS_WATCH 1301 /* retired from the kernel's header */

static const struct constants control_types =
    CONSTANTS("NLMSG_???", SYM(NLMSG_NOOP), SYM(NLMSG_ERROR), SYM(NLMSG_DONE), SYM(NLMSG_OVERRUN));

static const struct constants route_types = CONSTANTS(
    "RTM_???", SYM(RTM_NEWLINK), SYM(RTM_DELLINK), SYM(RTM_GETLINK), SYM(RTM_SETLINK),
    SYM(RTM_NEWADDR), SYM(RTM_DELADDR), SYM(RTM_GETADDR), SYM(RTM_NEWROUTE), SYM(RTM_DELROUTE),
    SYM(RTM_GETROUTE), SYM(RTM_NEWNEIGH), SYM(RTM_DELNEIGH), SYM(RTM_GETNEIGH), SYM(RTM_NEWRULE),
    SYM(RTM_DELRULE), SYM(RTM_GETRULE), SYM(RTM_NEWQDISC), SYM(RTM_DELQDISC), SYM(RTM_GETQDISC),
    SYM(RTM_NEWTCLASS), SYM(RTM_DELTCLASS), SYM(RTM_GETTCLASS), SYM(RTM_NEWTFILTER),
    SYM(RTM_DELTFILTER), SYM(RTM_GETTFILTER), SYM(RTM_NEWACTION), SYM(RTM_DELACTION),
    SYM(RTM_GETACTION), SYM(RTM_NEWPREFIX), SYM(RTM_GETMULTICAST), SYM(RTM_GETANYCAST),
    SYM(RTM_NEWNEIGHTBL), SYM(RTM_GETNEIGHTBL), SYM(RTM_SETNEIGHTBL), SYM(RTM_NEWNDUSEROPT),
    SYM(RTM_NEWADDRLABEL), SYM(RTM_DELADDRLABEL), SYM(RTM_GETADDRLABEL), SYM(RTM_GETDCB),
    SYM(RTM_SETDCB), SYM(RTM_NEWNETCONF), SYM(RTM_DELNETCONF), SYM(RTM_GETNETCONF), SYM(RTM_NEWMDB),
    SYM(RTM_DELMDB), SYM(RTM_GETMDB), SYM(RTM_NEWNSID), SYM(RTM_DELNSID), SYM(RTM_GETNSID),
    SYM(RTM_NEWSTATS), SYM(RTM_GETSTATS), SYM(RTM_SETSTATS), SYM(RTM_NEWCACHEREPORT),
    SYM(RTM_NEWCHAIN), SYM(RTM_DELCHAIN), SYM(RTM_GETCHAIN), SYM(RTM_NEWNEXTHOP),
    SYM(RTM_DELNEXTHOP), SYM(RTM_GETNEXTHOP), SYM(RTM_NEWLINKPROP), SYM(RTM_DELLINKPROP),
    SYM(RTM_GETLINKPROP), SYM(RTM_NEWVLAN), SYM(RTM_DELVLAN), SYM(RTM_GETVLAN),
    SYM(RTM_NEWNEXTHOPBUCKET), SYM(RTM_DELNEXTHOPBUCKET), SYM(RTM_GETNEXTHOPBUCKET),
    SYM(RTM_NEWTUNNEL), SYM(RTM_DELTUNNEL), SYM(RTM_GETTUNNEL));

static const struct constants diag_types =
    CONSTANTS("SOCK_DIAG_???", SYM(TCPDIAG_GETSOCK), SYM(DCCPDIAG_GETSOCK),
              SYM(SOCK_DIAG_BY_FAMILY), SYM(SOCK_DESTROY));

static const struct constants xfrm_types = CONSTANTS(
    "XFRM_MSG_???", SYM(XFRM_MSG_NEWSA), SYM(XFRM_MSG_DELSA), SYM(XFRM_MSG_GETSA),
    SYM(XFRM_MSG_NEWPOLICY), SYM(XFRM_MSG_DELPOLICY), SYM(XFRM_MSG_GETPOLICY),
    SYM(XFRM_MSG_ALLOCSPI), SYM(XFRM_MSG_ACQUIRE), SYM(XFRM_MSG_EXPIRE), SYM(XFRM_MSG_UPDPOLICY),
    SYM(XFRM_MSG_UPDSA), SYM(XFRM_MSG_POLEXPIRE), SYM(XFRM_MSG_FLUSHSA), SYM(XFRM_MSG_FLUSHPOLICY),
    SYM(XFRM_MSG_NEWAE), SYM(XFRM_MSG_GETAE), SYM(XFRM_MSG_REPORT), SYM(XFRM_MSG_MIGRATE),
    SYM(XFRM_MSG_NEWSADINFO), SYM(XFRM_MSG_GETSADINFO), SYM(XFRM_MSG_NEWSPDINFO),
    SYM(XFRM_MSG_GETSPDINFO), SYM(XFRM_MSG_MAPPING), SYM(XFRM_MSG_SETDEFAULT),
    SYM(XFRM_MSG_GETDEFAULT));

static const struct constants selinux_types =
    CONSTANTS("SELNL_MSG_???", SYM(SELNL_MSG_SETENFORCE), SYM(SELNL_MSG_POLICYLOAD));

static const struct constants audit_types = CONSTANTS(
    "AUDIT_???", SYM(AUDIT_GET), SYM(AUDIT_SET), SYM(AUDIT_LIST), SYM(AUDIT_ADD), SYM(AUDIT_DEL),
    SYM(AUDIT_USER), SYM(AUDIT_LOGIN), SYM(AUDIT_WATCH_INS), SYM(AUDIT_WATCH_REM),
    SYM(AUDIT_WATCH_LIST), SYM(AUDIT_SIGNAL_INFO), SYM(AUDIT_ADD_RULE), SYM(AUDIT_DEL_RULE),
    SYM(AUDIT_LIST_RULES), SYM(AUDIT_TRIM), SYM(AUDIT_MAKE_EQUIV), SYM(AUDIT_TTY_GET),
    SYM(AUDIT_TTY_SET), SYM(AUDIT_SET_FEATURE), SYM(AUDIT_GET_FEATURE), SYM(AUDIT_FIRST_USER_MSG),
    SYM(AUDIT_USER_AVC), SYM(AUDIT_USER_TTY), SYM(AUDIT_LAST_USER_MSG), SYM(AUDIT_FIRST_USER_MSG2),
    SYM(AUDIT_LAST_USER_MSG2), SYM(AUDIT_DAEMON_START), SYM(AUDIT_DAEMON_END),
    SYM(AUDIT_DAEMON_ABORT), SYM(AUDIT_DAEMON_CONFIG), SYM(AUDIT_SYSCALL), SYM(AUDIT_FS_WATCH),
    SYM(AUDIT_PATH), SYM(AUDIT_IPC), SYM(AUDIT_SOCKETCALL), SYM(AUDIT_CONFIG_CHANGE),
    SYM(AUDIT_SOCKADDR), SYM(AUDIT_CWD), SYM(AUDIT_EXECVE), SYM(AUDIT_IPC_SET_PERM),
    SYM(AUDIT_MQ_OPEN), SYM(AUDIT_MQ_SENDRECV), SYM(AUDIT_MQ_NOTIFY), SYM(AUDIT_MQ_GETSETATTR),
    SYM(AUDIT_KERNEL_OTHER), SYM(AUDIT_FD_PAIR), SYM(AUDIT_OBJ_PID), SYM(AUDIT_TTY), SYM(AUDIT_EOE),
    SYM(AUDIT_BPRM_FCAPS), SYM(AUDIT_CAPSET), SYM(AUDIT_MMAP), SYM(AUDIT_NETFILTER_PKT),
    SYM(AUDIT_NETFILTER_CFG), SYM(AUDIT_SECCOMP), SYM(AUDIT_PROCTITLE), SYM(AUDIT_FEATURE_CHANGE),
    SYM(AUDIT_REPLACE), SYM(AUDIT_KERN_MODULE), SYM(AUDIT_FANOTIFY), SYM(AUDIT_TIME_INJOFFSET),
    SYM(AUDIT_TIME_ADJNTPVAL), SYM(AUDIT_BPF), SYM(AUDIT_EVENT_LISTENER), SYM(AUDIT_URINGOP),
    SYM(AUDIT_OPENAT2), SYM(AUDIT_DM_CTRL), SYM(AUDIT_DM_EVENT), SYM(AUDIT_AVC),
    SYM(AUDIT_SELINUX_ERR), SYM(AUDIT_AVC_PATH), SYM(AUDIT_MAC_POLICY_LOAD), SYM(AUDIT_MAC_STATUS),
    SYM(AUDIT_MAC_CONFIG_CHANGE), SYM(AUDIT_MAC_UNLBL_ALLOW), SYM(AUDIT_MAC_CIPSOV4_ADD),
    SYM(AUDIT_MAC_CIPSOV4_DEL), SYM(AUDIT_MAC_MAP_ADD), SYM(AUDIT_MAC_MAP_DEL),
    SYM(AUDIT_MAC_IPSEC_ADDSA), SYM(AUDIT_MAC_IPSEC_DELSA), SYM(AUDIT_MAC_IPSEC_ADDSPD),
    SYM(AUDIT_MAC_IPSEC_DELSPD), SYM(AUDIT_MAC_IPSEC_EVENT), SYM(AUDIT_MAC_UNLBL_STCADD),
    SYM(AUDIT_MAC_UNLBL_STCDEL), SYM(AUDIT_MAC_CALIPSO_ADD), SYM(AUDIT_MAC_CALIPSO_DEL),
    SYM(AUDIT_LAST_KERN_ANOM_MSG), SYM(AUDIT_ANOM_PROMISCUOUS), SYM(AUDIT_ANOM_ABEND),
    SYM(AUDIT_ANOM_LINK), SYM(AUDIT_ANOM_CREAT), SYM(AUDIT_INTEGRITY_DATA),
    SYM(AUDIT_INTEGRITY_METADATA), SYM(AUDIT_INTEGRITY_STATUS), SYM(AUDIT_INTEGRITY_HASH),
    SYM(AUDIT_INTEGRITY_PCR), SYM(AUDIT_INTEGRITY_RULE), SYM(AUDIT_INTEGRITY_EVM_XATTR),
    SYM(AUDIT_INTEGRITY_POLICY_RULE), SYM(AUDIT_KERNEL));

static const struct constants crypto_types = CONSTANTS(
    "CRYPTO_MSG_???", SYM(CRYPTO_MSG_NEWALG), SYM(CRYPTO_MSG_DELALG), SYM(CRYPTO_MSG_UPDATEALG),
    SYM(CRYPTO_MSG_GETALG), SYM(CRYPTO_MSG_DELRNG), SYM(CRYPTO_MSG_GETSTAT));

static const struct constants *const types_by_protocol[] = {
    [NETLINK_ROUTE] = &route_types, [NETLINK_SOCK_DIAG] = &diag_types,
    [NETLINK_XFRM] = &xfrm_types,   [NETLINK_SELINUX] = &selinux_types,
    [NETLINK_AUDIT] = &audit_types, [NETLINK_CRYPTO] = &crypto_types,
};

static const struct constants batch_types =
    CONSTANTS(NULL, SYM(NFNL_MSG_BATCH_BEGIN), SYM(NFNL_MSG_BATCH_END));
static const struct constants subsystems =
    CONSTANTS("NFNL_SUBSYS_???", SYM(NFNL_SUBSYS_NONE), SYM(NFNL_SUBSYS_CTNETLINK),
              SYM(NFNL_SUBSYS_CTNETLINK_EXP), SYM(NFNL_SUBSYS_QUEUE), SYM(NFNL_SUBSYS_ULOG),
              SYM(NFNL_SUBSYS_OSF), SYM(NFNL_SUBSYS_IPSET), SYM(NFNL_SUBSYS_ACCT),
              SYM(NFNL_SUBSYS_CTNETLINK_TIMEOUT), SYM(NFNL_SUBSYS_CTHELPER),
              SYM(NFNL_SUBSYS_NFTABLES), SYM(NFNL_SUBSYS_NFT_COMPAT), SYM(NFNL_SUBSYS_HOOK));

static const struct constants types_by_subsystem[] = {
    [NFNL_SUBSYS_NONE] = CONSTANTS(NULL, {}),
    [NFNL_SUBSYS_CTNETLINK] =
        CONSTANTS("IPCTNL_MSG_CT_???", SYM(IPCTNL_MSG_CT_NEW), SYM(IPCTNL_MSG_CT_GET),
                  SYM(IPCTNL_MSG_CT_DELETE), SYM(IPCTNL_MSG_CT_GET_CTRZERO),
                  SYM(IPCTNL_MSG_CT_GET_STATS_CPU), SYM(IPCTNL_MSG_CT_GET_STATS),
                  SYM(IPCTNL_MSG_CT_GET_DYING), SYM(IPCTNL_MSG_CT_GET_UNCONFIRMED)),
    [NFNL_SUBSYS_CTNETLINK_EXP] =
        CONSTANTS("IPCTNL_MSG_EXP_???", SYM(IPCTNL_MSG_EXP_NEW), SYM(IPCTNL_MSG_EXP_GET),
                  SYM(IPCTNL_MSG_EXP_DELETE), SYM(IPCTNL_MSG_EXP_GET_STATS_CPU)),
    [NFNL_SUBSYS_QUEUE] = CONSTANTS("NFQNL_MSG_???", SYM(NFQNL_MSG_PACKET), SYM(NFQNL_MSG_VERDICT),
                                    SYM(NFQNL_MSG_CONFIG), SYM(NFQNL_MSG_VERDICT_BATCH)),
    [NFNL_SUBSYS_ULOG] =
        CONSTANTS("NFULNL_MSG_???", SYM(NFULNL_MSG_PACKET), SYM(NFULNL_MSG_CONFIG)),
    [NFNL_SUBSYS_OSF] = CONSTANTS("OSF_MSG_???", SYM(OSF_MSG_ADD), SYM(OSF_MSG_REMOVE)),
    [NFNL_SUBSYS_IPSET] = CONSTANTS(
        "IPSET_CMD_???", SYM(IPSET_CMD_NONE), SYM(IPSET_CMD_PROTOCOL), SYM(IPSET_CMD_CREATE),
        SYM(IPSET_CMD_DESTROY), SYM(IPSET_CMD_FLUSH), SYM(IPSET_CMD_RENAME), SYM(IPSET_CMD_SWAP),
        SYM(IPSET_CMD_LIST), SYM(IPSET_CMD_SAVE), SYM(IPSET_CMD_ADD), SYM(IPSET_CMD_DEL),
        SYM(IPSET_CMD_TEST), SYM(IPSET_CMD_HEADER), SYM(IPSET_CMD_TYPE), SYM(IPSET_CMD_GET_BYNAME),
        SYM(IPSET_CMD_GET_BYINDEX), SYM(IPSET_CMD_RESTORE), SYM(IPSET_CMD_HELP),
        SYM(IPSET_CMD_VERSION), SYM(IPSET_CMD_QUIT), SYM(IPSET_CMD_COMMIT)),
    [NFNL_SUBSYS_ACCT] = CONSTANTS("NFNL_MSG_ACCT_???", SYM(NFNL_MSG_ACCT_NEW),
                                   SYM(NFNL_MSG_ACCT_GET), SYM(NFNL_MSG_ACCT_GET_CTRZERO),
                                   SYM(NFNL_MSG_ACCT_DEL), SYM(NFNL_MSG_ACCT_OVERQUOTA)),
    [NFNL_SUBSYS_CTNETLINK_TIMEOUT] =
        CONSTANTS("IPCTNL_MSG_TIMEOUT_???", SYM(IPCTNL_MSG_TIMEOUT_NEW),
                  SYM(IPCTNL_MSG_TIMEOUT_GET), SYM(IPCTNL_MSG_TIMEOUT_DELETE),
                  SYM(IPCTNL_MSG_TIMEOUT_DEFAULT_SET), SYM(IPCTNL_MSG_TIMEOUT_DEFAULT_GET)),
    [NFNL_SUBSYS_CTHELPER] = CONSTANTS("NFNL_MSG_CTHELPER_???", SYM(NFNL_MSG_CTHELPER_NEW),
                                       SYM(NFNL_MSG_CTHELPER_GET), SYM(NFNL_MSG_CTHELPER_DEL)),
    [NFNL_SUBSYS_NFTABLES] = CONSTANTS(
        "NFT_MSG_???", SYM(NFT_MSG_NEWTABLE), SYM(NFT_MSG_GETTABLE), SYM(NFT_MSG_DELTABLE),
        SYM(NFT_MSG_NEWCHAIN), SYM(NFT_MSG_GETCHAIN), SYM(NFT_MSG_DELCHAIN), SYM(NFT_MSG_NEWRULE),
        SYM(NFT_MSG_GETRULE), SYM(NFT_MSG_DELRULE), SYM(NFT_MSG_NEWSET), SYM(NFT_MSG_GETSET),
        SYM(NFT_MSG_DELSET), SYM(NFT_MSG_NEWSETELEM), SYM(NFT_MSG_GETSETELEM),
        SYM(NFT_MSG_DELSETELEM), SYM(NFT_MSG_NEWGEN), SYM(NFT_MSG_GETGEN), SYM(NFT_MSG_TRACE),
        SYM(NFT_MSG_NEWOBJ), SYM(NFT_MSG_GETOBJ), SYM(NFT_MSG_DELOBJ), SYM(NFT_MSG_GETOBJ_RESET),
        SYM(NFT_MSG_NEWFLOWTABLE), SYM(NFT_MSG_GETFLOWTABLE), SYM(NFT_MSG_DELFLOWTABLE)),
    [NFNL_SUBSYS_NFT_COMPAT] = CONSTANTS("NFNL_MSG_COMPAT_???", SYM(NFNL_MSG_COMPAT_GET)),
    [NFNL_SUBSYS_HOOK] = CONSTANTS("NFT_MSG_HOOK_???", SYM(NFNL_MSG_HOOK_GET)),
};

#define FLAGS_WITH(...)                                                                            \
    CONSTANTS("NLM_F_???", SYM(NLM_F_REQUEST), SYM(NLM_F_MULTI), SYM(NLM_F_ACK), SYM(NLM_F_ECHO),  \
              SYM(NLM_F_DUMP_INTR), SYM(NLM_F_DUMP_FILTERED), __VA_ARGS__)

static const struct constants common_flags = FLAGS_WITH({});
static const struct constants error_flags = FLAGS_WITH(SYM(NLM_F_CAPPED), SYM(NLM_F_ACK_TLVS));
static const struct constants get_flags =
    FLAGS_WITH(SYM(NLM_F_DUMP), SYM(NLM_F_ROOT), SYM(NLM_F_MATCH), SYM(NLM_F_ATOMIC));
static const struct constants new_flags =
    FLAGS_WITH(SYM(NLM_F_REPLACE), SYM(NLM_F_EXCL), SYM(NLM_F_CREATE), SYM(NLM_F_APPEND));
static const struct constants delete_flags = FLAGS_WITH(SYM(NLM_F_NONREC), SYM(NLM_F_BULK));

static const struct constants *protocol_types(int protocol, uint16_t type)
{
    bool is_known = type >= NLMSG_MIN_TYPE && (size_t)protocol < COUNT_OF(types_by_protocol) &&
                    types_by_protocol[protocol];

    if (protocol == NETLINK_GENERIC && type >= NLMSG_MIN_TYPE)
        return netlink_families();
    return is_known ? types_by_protocol[protocol] : &control_types;
}

static const struct constants *subsystem_types(uint16_t type)
{
    size_t subsystem = NFNL_SUBSYS_ID(type);

    return &types_by_subsystem[subsystem < COUNT_OF(types_by_subsystem) ? subsystem
                                                                        : NFNL_SUBSYS_NONE];
}

void emit_netlink_type(struct emitter *emitter, int protocol, uint16_t type)
{
    if (protocol != NETLINK_NETFILTER || type < NLMSG_MIN_TYPE) {
        emit_enum(emitter, protocol_types(protocol, type), type);
    } else if (constant_name(&batch_types, type)) {
        emit_enum(emitter, &batch_types, type);
    } else {
        emit_open_phrase(emitter, "|");
        emit_open_phrase(emitter, "<<");
        emit_enum(emitter, &subsystems, NFNL_SUBSYS_ID(type));
        emit_unsigned(emitter, 8);
        emit_close(emitter);
        emit_enum(emitter, subsystem_types(type), NFNL_MSG_TYPE(type));
        emit_close(emitter);
    }
}

/* The verb in a type's name says what its high flags mean. A default is read without them. */
static const struct constants *flags_by_verb(const char *name)
{
    if (!name || strstr(name, "DEFAULT"))
        return &common_flags;
    if (strstr(name, "_GET"))
        return &get_flags;
    if (strstr(name, "_NEW"))
        return &new_flags;
    return strstr(name, "_DEL") ? &delete_flags : &common_flags;
}

const struct constants *netlink_flags(int protocol, uint16_t type)
{
    /* Routing's types come in fours. */
    static const struct constants *const route_flags[] = {&new_flags, &delete_flags, &get_flags,
                                                          &common_flags};

    if (type < NLMSG_MIN_TYPE)
        return type == NLMSG_ERROR ? &error_flags : &common_flags;
    switch (protocol) {
    case NETLINK_ROUTE:
        return type == RTM_DELACTION ? &get_flags : route_flags[type % COUNT_OF(route_flags)];
    case NETLINK_SOCK_DIAG:
        return &get_flags;
    case NETLINK_XFRM:
    case NETLINK_CRYPTO:
        return flags_by_verb(constant_name(types_by_protocol[protocol], type));
    case NETLINK_NETFILTER:
        if (NFNL_SUBSYS_ID(type) == NFNL_SUBSYS_IPSET)
            return &common_flags;
        return flags_by_verb(constant_name(subsystem_types(type), NFNL_MSG_TYPE(type)));
    default:
        return &common_flags;
    }
}
