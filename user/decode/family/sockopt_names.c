/* The name of a socket option, which depends on its level and may on its direction. */
#include <netinet/in.h>
#include <sys/socket.h>

#include <linux/can/raw.h>
#include <linux/if_alg.h>
#include <linux/if_xdp.h>
#include <linux/netfilter_arp/arp_tables.h>
#include <linux/netfilter_bridge/ebtables.h>
#include <linux/netfilter_ipv4/ip_tables.h>
#include <linux/netfilter_ipv6/ip6_tables.h>
#include <linux/sctp.h>
#include <linux/vm_sockets.h>

#include "decode/family/socket_types.h"

static const struct constants socket_getters = CONSTANTS(NULL, SYM(SO_GET_FILTER));
static const struct constants ip_setters =
    CONSTANTS(NULL, SYM(IPT_SO_SET_REPLACE), SYM(IPT_SO_SET_ADD_COUNTERS), SYM(ARPT_SO_SET_REPLACE),
              SYM(ARPT_SO_SET_ADD_COUNTERS), SYM(EBT_SO_SET_ENTRIES), SYM(EBT_SO_SET_COUNTERS));
static const struct constants ip_getters =
    CONSTANTS(NULL, SYM(IPT_SO_GET_INFO), SYM(IPT_SO_GET_ENTRIES), SYM(IPT_SO_GET_REVISION_MATCH),
              SYM(IPT_SO_GET_REVISION_TARGET), SYM(ARPT_SO_GET_INFO), SYM(ARPT_SO_GET_ENTRIES),
              SYM(ARPT_SO_GET_REVISION_TARGET), SYM(EBT_SO_GET_INFO), SYM(EBT_SO_GET_ENTRIES),
              SYM(EBT_SO_GET_INIT_INFO), SYM(EBT_SO_GET_INIT_ENTRIES));
static const struct constants ipv6_setters =
    CONSTANTS(NULL, SYM(IP6T_SO_SET_REPLACE), SYM(IP6T_SO_SET_ADD_COUNTERS));
static const struct constants ipv6_getters =
    CONSTANTS(NULL, SYM(IP6T_SO_GET_INFO), SYM(IP6T_SO_GET_ENTRIES),
              SYM(IP6T_SO_GET_REVISION_MATCH), SYM(IP6T_SO_GET_REVISION_TARGET));
static const struct constants raw_options = CONSTANTS("RAW_???", {1, "ICMP_FILTER"});
static const struct constants sctp_options = CONSTANTS(
    "SCTP_???", SYM(SCTP_RTOINFO), SYM(SCTP_ASSOCINFO), SYM(SCTP_INITMSG), SYM(SCTP_NODELAY),
    SYM(SCTP_AUTOCLOSE), SYM(SCTP_SET_PEER_PRIMARY_ADDR), SYM(SCTP_PRIMARY_ADDR),
    SYM(SCTP_ADAPTATION_LAYER), SYM(SCTP_DISABLE_FRAGMENTS), SYM(SCTP_PEER_ADDR_PARAMS),
    SYM(SCTP_DEFAULT_SEND_PARAM), SYM(SCTP_EVENTS), SYM(SCTP_I_WANT_MAPPED_V4_ADDR),
    SYM(SCTP_MAXSEG), SYM(SCTP_STATUS), SYM(SCTP_GET_PEER_ADDR_INFO), SYM(SCTP_DELAYED_SACK),
    SYM(SCTP_CONTEXT), SYM(SCTP_FRAGMENT_INTERLEAVE), SYM(SCTP_PARTIAL_DELIVERY_POINT),
    SYM(SCTP_MAX_BURST), SYM(SCTP_AUTH_CHUNK), SYM(SCTP_HMAC_IDENT), SYM(SCTP_AUTH_KEY),
    SYM(SCTP_AUTH_ACTIVE_KEY), SYM(SCTP_AUTH_DELETE_KEY), SYM(SCTP_PEER_AUTH_CHUNKS),
    SYM(SCTP_LOCAL_AUTH_CHUNKS), SYM(SCTP_GET_ASSOC_NUMBER), SYM(SCTP_GET_ASSOC_ID_LIST),
    SYM(SCTP_AUTO_ASCONF), SYM(SCTP_PEER_ADDR_THLDS), SYM(SCTP_RECVRCVINFO), SYM(SCTP_RECVNXTINFO),
    SYM(SCTP_DEFAULT_SNDINFO), SYM(SCTP_AUTH_DEACTIVATE_KEY), SYM(SCTP_REUSE_PORT),
    SYM(SCTP_PEER_ADDR_THLDS_V2), SYM(SCTP_SOCKOPT_BINDX_ADD), SYM(SCTP_SOCKOPT_BINDX_REM),
    SYM(SCTP_SOCKOPT_PEELOFF), {103, "SCTP_GET_PEER_ADDRS_NUM_OLD"},
    {104, "SCTP_GET_PEER_ADDRS_OLD"}, {105, "SCTP_GET_LOCAL_ADDRS_NUM_OLD"},
    {106, "SCTP_GET_LOCAL_ADDRS_OLD"}, SYM(SCTP_SOCKOPT_CONNECTX_OLD), SYM(SCTP_GET_PEER_ADDRS),
    SYM(SCTP_GET_LOCAL_ADDRS), SYM(SCTP_SOCKOPT_CONNECTX), SYM(SCTP_SOCKOPT_CONNECTX3),
    SYM(SCTP_GET_ASSOC_STATS), SYM(SCTP_PR_SUPPORTED), SYM(SCTP_DEFAULT_PRINFO),
    SYM(SCTP_PR_ASSOC_STATUS), SYM(SCTP_PR_STREAM_STATUS), SYM(SCTP_RECONFIG_SUPPORTED),
    SYM(SCTP_ENABLE_STREAM_RESET), SYM(SCTP_RESET_STREAMS), SYM(SCTP_RESET_ASSOC),
    SYM(SCTP_ADD_STREAMS), SYM(SCTP_SOCKOPT_PEELOFF_FLAGS), SYM(SCTP_STREAM_SCHEDULER),
    SYM(SCTP_STREAM_SCHEDULER_VALUE), SYM(SCTP_INTERLEAVING_SUPPORTED), SYM(SCTP_SENDMSG_CONNECT),
    SYM(SCTP_EVENT), SYM(SCTP_ASCONF_SUPPORTED), SYM(SCTP_AUTH_SUPPORTED), SYM(SCTP_ECN_SUPPORTED),
    SYM(SCTP_EXPOSE_POTENTIALLY_FAILED_STATE), SYM(SCTP_REMOTE_UDP_ENCAPS_PORT),
    SYM(SCTP_PLPMTUD_PROBE_INTERVAL));
static const struct constants xdp_options = CONSTANTS(
    "XDP_???", SYM(XDP_MMAP_OFFSETS), SYM(XDP_RX_RING), SYM(XDP_TX_RING), SYM(XDP_UMEM_REG),
    SYM(XDP_UMEM_FILL_RING), SYM(XDP_UMEM_COMPLETION_RING), SYM(XDP_STATISTICS), SYM(XDP_OPTIONS));
static const struct constants cipher_options =
    CONSTANTS("ALG_???", SYM(ALG_SET_KEY), SYM(ALG_SET_IV), SYM(ALG_SET_OP),
              SYM(ALG_SET_AEAD_ASSOCLEN), SYM(ALG_SET_AEAD_AUTHSIZE), SYM(ALG_SET_DRBG_ENTROPY));
static const struct constants can_options =
    CONSTANTS("CAN_RAW_???", SYM(CAN_RAW_FILTER), SYM(CAN_RAW_ERR_FILTER), SYM(CAN_RAW_LOOPBACK),
              SYM(CAN_RAW_RECV_OWN_MSGS), SYM(CAN_RAW_FD_FRAMES), SYM(CAN_RAW_JOIN_FILTERS));
static const struct constants vsock_options =
    CONSTANTS("SO_VM_???", SYM(SO_VM_SOCKETS_BUFFER_SIZE), SYM(SO_VM_SOCKETS_BUFFER_MIN_SIZE),
              SYM(SO_VM_SOCKETS_BUFFER_MAX_SIZE), SYM(SO_VM_SOCKETS_PEER_HOST_VM_ID),
              SYM(SO_VM_SOCKETS_TRUSTED), SYM(SO_VM_SOCKETS_CONNECT_TIMEOUT_OLD),
              SYM(SO_VM_SOCKETS_NONBLOCK_TXRX), SYM(SO_VM_SOCKETS_CONNECT_TIMEOUT_NEW));

static const struct level {
    uint32_t number;
    const struct constants *names, *only_set, *only_got;
} levels[] = {
    {SOL_SOCKET, &socket_options, NULL, &socket_getters},
    {SOL_IP, &ip_options, &ip_setters, &ip_getters},
    {SOL_IPV6, &ipv6_options, &ipv6_setters, &ipv6_getters},
    {IPPROTO_TCP, &tcp_options},
    {IPPROTO_UDP, &udp_options},
    {IPPROTO_SCTP, &sctp_options},
    {SOL_PACKET, &packet_options},
    {SOL_NETLINK, &netlink_options},
    {SOL_TLS, &tls_options},
    {SOL_RAW, &raw_options},
    {SOL_XDP, &xdp_options},
    {SOL_ALG, &cipher_options},
    {SOL_CAN_RAW, &can_options},
    {AF_VSOCK, &vsock_options},
    {},
};

void describe_option_name(struct call *call, const struct value *value)
{
    const struct level *level = levels;

    while (level->names && level->number != (uint32_t)call->args[1])
        level++;

    const struct constants *own =
        value->type->direction == AT_ENTRY ? level->only_set : level->only_got;

    if (own && constant_name(own, value->bits))
        emit_enum(&call->emitter, own, value->bits);
    else if (level->names)
        emit_enum(&call->emitter, level->names, value->bits);
    else
        emit_unsigned(&call->emitter, value->bits);
}
