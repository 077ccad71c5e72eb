#include <asm/ioctl.h>

#include "decode/families.h"
#include "decode/family/ioctl.h"

static const struct constants directions =
    CONSTANTS(NULL, SYM(_IOC_NONE), SYM(_IOC_READ), SYM(_IOC_WRITE));

static void describe_unknown_request(struct call *call, const struct value *value)
{
    struct emitter *emitter = &call->emitter;

    emit_open_names(emitter);
    emit_open_function(emitter, "_IOC");
    emit_open_phrase(emitter, "|");
    emit_flag_names(emitter, &directions, _IOC_DIR(value->bits));
    emit_close(emitter);
    emit_hex(emitter, _IOC_TYPE(value->bits));
    emit_hex(emitter, _IOC_NR(value->bits));
    emit_hex(emitter, _IOC_SIZE(value->bits));
    emit_close(emitter);
    emit_close_names(emitter, value->bits, BASE_HEX);
}

const struct syscall_row ioctl_rows[] = {
    {"ioctl",
     CLASS_DESC,
     {&type_fd, TYPE(describe_unknown_request, 4), &type_hex},
     .selector = &(struct selector){1, .tables = VARIANT_TABLES(terminal_ioctls, file_ioctls,
                                                                socket_ioctls, device_ioctls)}},
    {},
};
