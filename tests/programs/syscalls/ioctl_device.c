/* No request reaches a device: each is faked, or made on no descriptor. */
#include <linux/if_tun.h>
#include <linux/loop.h>
#include <linux/perf_event.h>
#include <linux/userfaultfd.h>

#include "cases.h"

static const unsigned decoded[] = {PERF_EVENT_IOC_ENABLE,
                                   PERF_EVENT_IOC_DISABLE,
                                   PERF_EVENT_IOC_RESET,
                                   PERF_EVENT_IOC_REFRESH,
                                   PERF_EVENT_IOC_PERIOD,
                                   PERF_EVENT_IOC_ID,
                                   PERF_EVENT_IOC_SET_OUTPUT,
                                   PERF_EVENT_IOC_SET_BPF,
                                   PERF_EVENT_IOC_SET_FILTER,
                                   PERF_EVENT_IOC_PAUSE_OUTPUT,
                                   LOOP_SET_FD,
                                   LOOP_CHANGE_FD,
                                   LOOP_CLR_FD,
                                   LOOP_SET_CAPACITY,
                                   LOOP_CTL_GET_FREE,
                                   LOOP_CTL_ADD,
                                   LOOP_CTL_REMOVE,
                                   LOOP_SET_DIRECT_IO,
                                   LOOP_SET_BLOCK_SIZE,
                                   TUNGETIFF,
                                   TUNGETSNDBUF,
                                   TUNGETVNETHDRSZ,
                                   TUNSETIFF,
                                   TUNSETSNDBUF,
                                   TUNSETVNETHDRSZ,
                                   TUNGETFEATURES,
                                   TUNSETPERSIST,
                                   TUNSETOWNER,
                                   TUNSETGROUP,
                                   TUNSETLINK,
                                   TUNSETOFFLOAD,
                                   TUNSETQUEUE,
                                   TUNSETCARRIER};
static const unsigned with_structures[] = {PERF_EVENT_IOC_QUERY_BPF,
                                           PERF_EVENT_IOC_MODIFY_ATTRIBUTES,
                                           UFFDIO_API,
                                           UFFDIO_REGISTER,
                                           UFFDIO_UNREGISTER,
                                           UFFDIO_WAKE,
                                           UFFDIO_COPY,
                                           UFFDIO_ZEROPAGE,
                                           UFFDIO_WRITEPROTECT,
                                           UFFDIO_CONTINUE,
                                           LOOP_CONFIGURE,
                                           LOOP_GET_STATUS,
                                           LOOP_GET_STATUS64,
                                           LOOP_SET_STATUS,
                                           LOOP_SET_STATUS64};

void run_cases(void)
{
    for (size_t i = 0; i < sizeof(decoded) / sizeof(decoded[0]); i++) {
        FAKE(0, ioctl, 9, decoded[i], "a text that is longer than the usual string limit");
        CALL(ioctl, -1, decoded[i], 0);
        CALL(ioctl, -1, decoded[i], 1);
        CALL(ioctl, -1, decoded[i], -1L);
    }
    for (size_t i = 0; i < sizeof(with_structures) / sizeof(with_structures[0]); i++) {
        CALL(ioctl, -1, with_structures[i], NULL);
        CALL(ioctl, -1, with_structures[i], BAD);
    }
}
