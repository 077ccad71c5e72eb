/* Ioctls on loop and tunnel devices, perf events and userfaultfd. Structures stay addresses. */
#include <linux/if_tun.h>
#include <linux/loop.h>
#include <linux/perf_event.h>
#include <linux/userfaultfd.h>

#include "decode/family/ioctl.h"

static const struct constants perf_scopes =
    CONSTANTS("PERF_IOC_FLAG_???", SYM(PERF_IOC_FLAG_GROUP));

const struct syscall_variant device_ioctls[] = {
    IOCTL(PERF_EVENT_IOC_ENABLE, FLAGS(perf_scopes)),
    IOCTL(PERF_EVENT_IOC_DISABLE, FLAGS(perf_scopes)),
    IOCTL(PERF_EVENT_IOC_RESET, FLAGS(perf_scopes)),
    IOCTL(PERF_EVENT_IOC_REFRESH, &type_int),
    IOCTL(PERF_EVENT_IOC_PERIOD, SETS(&type_u64)),
    IOCTL(PERF_EVENT_IOC_ID, GETS(&type_u64)),
    IOCTL(PERF_EVENT_IOC_SET_OUTPUT, &type_fd),
    IOCTL(PERF_EVENT_IOC_SET_BPF, &type_fd),
    IOCTL(PERF_EVENT_IOC_SET_FILTER, &type_string),
    IOCTL(PERF_EVENT_IOC_PAUSE_OUTPUT, &type_unsigned),
    IOCTL(PERF_EVENT_IOC_QUERY_BPF, &type_address),
    IOCTL(PERF_EVENT_IOC_MODIFY_ATTRIBUTES, &type_address),

    IOCTL(UFFDIO_API, &type_address),
    IOCTL(UFFDIO_REGISTER, &type_address),
    IOCTL(UFFDIO_UNREGISTER, &type_address),
    IOCTL(UFFDIO_WAKE, &type_address),
    IOCTL(UFFDIO_COPY, &type_address),
    IOCTL(UFFDIO_ZEROPAGE, &type_address),
    IOCTL(UFFDIO_WRITEPROTECT, &type_hex),
    IOCTL(UFFDIO_CONTINUE, &type_hex),

    IOCTL(LOOP_SET_FD, &type_fd),
    IOCTL(LOOP_CHANGE_FD, &type_fd),
    IOCTL(LOOP_CLR_FD),
    IOCTL(LOOP_SET_CAPACITY),
    IOCTL(LOOP_CTL_GET_FREE),
    IOCTL(LOOP_CTL_ADD, &type_int),
    IOCTL(LOOP_CTL_REMOVE, &type_int),
    IOCTL(LOOP_SET_DIRECT_IO, &type_unsigned),
    IOCTL(LOOP_SET_BLOCK_SIZE, &type_unsigned),
    IOCTL(LOOP_CONFIGURE, &type_address),
    IOCTL(LOOP_GET_STATUS, &type_address),
    IOCTL(LOOP_GET_STATUS64, &type_address),
    IOCTL(LOOP_SET_STATUS, &type_address),
    IOCTL(LOOP_SET_STATUS64, &type_address),

    IOCTL(TUNGETIFF, &type_hex),
    IOCTL(TUNGETSNDBUF, &type_hex),
    IOCTL(TUNGETVNETHDRSZ, &type_hex),
    IOCTL(TUNSETIFF, &type_hex),
    IOCTL(TUNSETSNDBUF, &type_hex),
    IOCTL(TUNSETVNETHDRSZ, &type_hex),
    IOCTL(TUNGETFEATURES, &type_hex),
    IOCTL(TUNSETPERSIST, &type_hex),
    IOCTL(TUNSETOWNER, &type_hex),
    IOCTL(TUNSETGROUP, &type_hex),
    IOCTL(TUNSETLINK, &type_hex),
    IOCTL(TUNSETOFFLOAD, &type_hex),
    IOCTL(TUNSETQUEUE, &type_hex),
    IOCTL(TUNSETCARRIER, &type_hex),
    {},
};
