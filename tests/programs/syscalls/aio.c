#include <linux/aio_abi.h>
#include <linux/io_uring.h>
#include <time.h>

#include "cases.h"

static void requests(void)
{
    struct iocb read = {.aio_fildes = 3, .aio_buf = 0x1000, .aio_nbytes = 9, .aio_offset = -2};
    struct iocb write = {1, 2, -1, IOCB_CMD_PWRITE, -3, 4, (long)"written",
                         7, 5, 0,  IOCB_FLAG_RESFD, 6};
    struct iocb urgent = {.aio_reqprio = 0x4003, .aio_flags = IOCB_FLAG_IOPRIO, .aio_resfd = 9};
    struct iocb vector = {
        .aio_lio_opcode = IOCB_CMD_PWRITEV, .aio_buf = (long)BAD, .aio_nbytes = 2};
    struct iocb sync = {.aio_lio_opcode = IOCB_CMD_FSYNC}, unknown = {.aio_lio_opcode = 99};
    struct iocb poll = {.aio_lio_opcode = IOCB_CMD_POLL, .aio_buf = 5}, *polls[] = {&poll};
    struct iocb *all[] = {&read, &write, &urgent, &vector, &sync, &unknown, NULL, BAD};
    struct io_event event = {1, 2, -3, 4};

    FAKE(8, io_submit, BAD, 8, all);
    FAKE(-14, io_submit, 0, 9, AT_EDGE(all));
    FAKE(-22, io_submit, 0, -1L, all);
    FAKE(0, io_submit, 0, 0, all);
    FAKE(1, io_submit, 0, 1, polls);
    FAKE(0, io_cancel, 0, &(struct iocb){.aio_lio_opcode = 4}, &event);
    FAKE(0, io_cancel, BAD, &write, &event);
    FAKE(-22, io_cancel, 0, BAD, &event);
}

static void events(void)
{
    struct io_event done[4];
    struct timespec timeout = {1, 2};
    unsigned long context = 0x7000, signals = 6, mask[] = {(long)&signals, 8};

    FAKE(0, io_setup, HIGH_BITS | 128, &context);
    FAKE(-22, io_setup, -1, NULL);
    FAKE(0, io_destroy, context);
    FAKE(4, io_getevents, context, 1, 4, patterned(done, sizeof(done), 0x70), &timeout);
    FAKE(-22, io_getevents, 0, -1L, -1L, done, NULL);
    FAKE(1, io_pgetevents, context, 1, 4, done, &timeout, mask);
    mask[1] = 99;
    FAKE(0, io_pgetevents, context, 1, 4, done, BAD, mask);
}

static void rings(void)
{
    struct io_uring_params parameters = {};
    unsigned long signals = 2;

    FAKE(3, io_uring_setup, 8, &parameters);
    FAKE(3, io_uring_setup, 8, patterned(&parameters, sizeof(parameters), 1));
    parameters.flags = parameters.features = -1;
    FAKE(3, io_uring_setup, 8, &parameters);
    FAKE(-22, io_uring_setup, 8, &parameters);
    FAKE(3, io_uring_setup, -1, BAD);
    FAKE(0, io_uring_enter, 3, 0, 0, 0, &signals, 8);
    FAKE(1, io_uring_enter, 3, 1, 2, IORING_ENTER_GETEVENTS, NULL, 8);
    FAKE(-22, io_uring_enter, -1, -1, -1, -1, BAD, -1L);
    for (int command = 0; command < 27; command++)
        FAKE(0, io_uring_register, 3, command, BAD, 1);
}

static void registrations(void)
{
    static const int commands[] = {
        IORING_REGISTER_BUFFERS,       IORING_REGISTER_FILES,        IORING_REGISTER_EVENTFD,
        IORING_REGISTER_EVENTFD_ASYNC, IORING_REGISTER_FILES_UPDATE, IORING_REGISTER_RING_FDS,
        IORING_UNREGISTER_RING_FDS,    IORING_REGISTER_PBUF_RING,    IORING_UNREGISTER_PBUF_RING};
    int fds[] = {0, -1, 7};
    long filled[8], empty[8] = {}, update[] = {-1U, (long)fds}, buffer[] = {(long)"buffer", 6};

    patterned(filled, sizeof(filled), 0x81);
    for (size_t i = 0; i < sizeof(commands) / sizeof(commands[0]); i++) {
        FAKE(0, io_uring_register, 3, commands[i], filled, 2);
        FAKE(0, io_uring_register, 3, commands[i], empty, 1);
    }
    FAKE(3, io_uring_register, 3, IORING_REGISTER_FILES_UPDATE, update, 3);
    FAKE(0, io_uring_register, 3, IORING_REGISTER_BUFFERS, buffer, 1);
}

void run_cases(void)
{
    requests();
    events();
    rings();
    registrations();
}
