/* Asynchronous I/O: the old interface and io_uring. */
#include <linux/aio_abi.h>
#include <linux/io_uring.h>

#include "decode/families.h"
#include "decode/family/signal_types.h"
#include "decode/family/time_types.h"

#define PRIORITY_CLASS_SHIFT 13

static const struct constants opcodes =
    CONSTANTS("IOCB_CMD_???", SYM(IOCB_CMD_PREAD), SYM(IOCB_CMD_PWRITE), SYM(IOCB_CMD_FSYNC),
              SYM(IOCB_CMD_FDSYNC), SYM(IOCB_CMD_POLL), SYM(IOCB_CMD_NOOP), SYM(IOCB_CMD_PREADV),
              SYM(IOCB_CMD_PWRITEV));
static const struct constants request_flags =
    CONSTANTS("IOCB_FLAG_???", SYM(IOCB_FLAG_RESFD), SYM(IOCB_FLAG_IOPRIO));
static const struct constants transfer_flags = CONSTANTS(
    "RWF_???", SYM(RWF_HIPRI), SYM(RWF_DSYNC), SYM(RWF_SYNC), SYM(RWF_NOWAIT), SYM(RWF_APPEND));
static const struct constants priority_classes =
    CONSTANTS("IOPRIO_CLASS_???", {0, "IOPRIO_CLASS_NONE"}, {1, "IOPRIO_CLASS_RT"},
              {2, "IOPRIO_CLASS_BE"}, {3, "IOPRIO_CLASS_IDLE"});

static void describe_priority(struct call *call, const struct iocb *request)
{
    struct emitter *emitter = &call->emitter;
    uint16_t priority = request->aio_reqprio;

    emit_field(emitter, "aio_reqprio");
    if (!(request->aio_flags & IOCB_FLAG_IOPRIO)) {
        emit_signed(emitter, request->aio_reqprio);
        return;
    }
    emit_open_names(emitter);
    emit_open_function(emitter, "IOPRIO_PRIO_VALUE");
    emit_enum(emitter, &priority_classes, priority >> PRIORITY_CLASS_SHIFT);
    emit_unsigned(emitter, priority % (1 << PRIORITY_CLASS_SHIFT));
    emit_close(emitter);
    emit_close_names(emitter, priority, BASE_HEX);
}

static void describe_request_header(struct call *call, const struct iocb *request)
{
    describe_member(call, "aio_data", &type_hex64, request->aio_data);
    if (request->aio_key)
        describe_member(call, "aio_key", &type_uint, request->aio_key);
    if (request->aio_rw_flags)
        describe_member(call, "aio_rw_flags", FLAGS(transfer_flags), request->aio_rw_flags);
    describe_member(call, "aio_lio_opcode", DECIMAL_ENUM(opcodes), request->aio_lio_opcode);
    if (request->aio_reqprio || request->aio_flags & IOCB_FLAG_IOPRIO)
        describe_priority(call, request);
    describe_member(call, "aio_fildes", &type_fd, request->aio_fildes);
}

static void describe_transfer(struct call *call, const struct iocb *request)
{
    emit_field(&call->emitter, "aio_buf");
    if (request->aio_lio_opcode == IOCB_CMD_PWRITE)
        describe_bytes_at(call, CAPTURED_AT_ENTRY, request->aio_buf, request->aio_nbytes);
    else
        emit_hex(&call->emitter, request->aio_buf);
    if (request->aio_lio_opcode <= IOCB_CMD_PWRITE)
        describe_member(call, "aio_nbytes", &type_u64, request->aio_nbytes);
    describe_member(call, "aio_offset", &type_s64, request->aio_offset);
    if (request->aio_flags)
        describe_member(call, "aio_flags", FLAGS(request_flags), request->aio_flags);
    if (request->aio_flags & IOCB_FLAG_RESFD)
        describe_member(call, "aio_resfd", &type_fd, request->aio_resfd);
    else if (request->aio_resfd)
        describe_member(call, "aio_resfd", &type_hex32, request->aio_resfd);
}

static void describe_request(struct call *call, const struct value *value)
{
    const struct iocb *request = value->bytes;
    unsigned opcode = request->aio_lio_opcode;

    emit_open_struct(&call->emitter);
    describe_request_header(call, request);
    if (opcode <= IOCB_CMD_PWRITE || opcode == IOCB_CMD_PREADV || opcode == IOCB_CMD_PWRITEV)
        describe_transfer(call, request);
    else if (opcode == IOCB_CMD_POLL)
        describe_member(call, "aio_buf", &type_hex64, request->aio_buf);
    emit_close(&call->emitter);
}

static void describe_cancelled(struct call *call, const struct value *value)
{
    emit_open_struct(&call->emitter);
    describe_request_header(call, value->bytes);
    emit_close(&call->emitter);
}

static const struct type type_request =
    CUSTOM_STRUCT(describe_request, struct iocb, FIELD(struct iocb, aio_fildes, &type_fd),
                  FIELD(struct iocb, aio_buf, BYTES(AT_ENTRY, MEMBER(struct iocb, aio_nbytes))),
                  FIELD(struct iocb, aio_resfd, &type_fd));
static const struct type type_cancelled =
    CUSTOM_STRUCT(describe_cancelled, struct iocb, FIELD(struct iocb, aio_fildes, &type_fd));

static void describe_requests(struct call *call, const struct value *pointer)
{
    if ((int64_t)call->args[1] < 0)
        describe_address(call, pointer);
    else
        describe_array(call, pointer);
}

static const struct type type_event =
    STRUCT(struct io_event, FIELD(struct io_event, data, &type_hex),
           FIELD(struct io_event, obj, &type_hex), FIELD(struct io_event, res, &type_signed),
           FIELD(struct io_event, res2, &type_signed));

struct wait_mask {
    uint64_t sigmask;
    uint64_t sigsetsize;
};

static void describe_mask_pointer(struct call *call, const struct value *pointer)
{
    const struct wait_mask *mask = pointer->holder->bytes;

    if (mask->sigsetsize == type_sigset.size)
        describe_pointer(call, pointer);
    else
        describe_address(call, pointer);
}

static const struct type type_wait_mask = STRUCT(
    struct wait_mask,
    FIELD(struct wait_mask, sigmask, POINTER(describe_mask_pointer, INHERITED, &type_sigset)),
    FIELD(struct wait_mask, sigsetsize, &type_unsigned));

#define WAIT_ARGUMENTS                                                                             \
    &type_address, &type_signed, &type_signed,                                                     \
        ARRAY_OF(AT_EXIT, &type_event, RESULT, .portable = true), IN(&type_timespec)

static const struct constants enter_flags = CONSTANTS(
    "IORING_ENTER_???", SYM(IORING_ENTER_GETEVENTS), SYM(IORING_ENTER_SQ_WAKEUP),
    SYM(IORING_ENTER_SQ_WAIT), SYM(IORING_ENTER_EXT_ARG), SYM(IORING_ENTER_REGISTERED_RING));
static const struct constants register_commands = CONSTANTS(
    "IORING_REGISTER_???", SYM(IORING_REGISTER_BUFFERS), SYM(IORING_UNREGISTER_BUFFERS),
    SYM(IORING_REGISTER_FILES), SYM(IORING_UNREGISTER_FILES), SYM(IORING_REGISTER_EVENTFD),
    SYM(IORING_UNREGISTER_EVENTFD), SYM(IORING_REGISTER_FILES_UPDATE),
    SYM(IORING_REGISTER_EVENTFD_ASYNC), SYM(IORING_REGISTER_PROBE),
    SYM(IORING_REGISTER_PERSONALITY), SYM(IORING_UNREGISTER_PERSONALITY),
    SYM(IORING_REGISTER_RESTRICTIONS), SYM(IORING_REGISTER_ENABLE_RINGS),
    SYM(IORING_REGISTER_FILES2), SYM(IORING_REGISTER_FILES_UPDATE2), SYM(IORING_REGISTER_BUFFERS2),
    SYM(IORING_REGISTER_BUFFERS_UPDATE), SYM(IORING_REGISTER_IOWQ_AFF),
    SYM(IORING_UNREGISTER_IOWQ_AFF), SYM(IORING_REGISTER_IOWQ_MAX_WORKERS),
    SYM(IORING_REGISTER_RING_FDS), SYM(IORING_UNREGISTER_RING_FDS), SYM(IORING_REGISTER_PBUF_RING),
    SYM(IORING_UNREGISTER_PBUF_RING));

const struct syscall_row aio_rows[] = {
    {"io_setup", CLASS_MEMORY, {&type_uint, OUT(&type_address, .portable = true)}},
    {"io_destroy", CLASS_MEMORY, {&type_address}},
    {"io_submit",
     0,
     {&type_address, &type_signed,
      POINTER(describe_requests, AT_ENTRY, IN(&type_request), .count = ARG(1))}},
    {"io_cancel",
     0,
     {&type_address, IN(&type_cancelled, .portable = true), OUT(&type_event, .portable = true)}},
    {"io_getevents", 0, {WAIT_ARGUMENTS}},
    {"io_pgetevents", 0, {WAIT_ARGUMENTS, IN(&type_wait_mask)}},
    {"io_uring_setup", CLASS_DESC, {&type_uint, &type_address}, &type_fd},
    {"io_uring_enter",
     CLASS_DESC | CLASS_SIGNAL,
     {&type_fd, &type_uint, &type_uint, FLAGS(enter_flags), &type_address, &type_unsigned}},
    {"io_uring_register",
     CLASS_DESC | CLASS_MEMORY,
     {&type_fd, ENUM(register_commands), &type_address, &type_uint}},
    {},
};
