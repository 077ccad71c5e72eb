/* Futexes. */
#include <linux/futex.h>

#include "decode/families.h"
#include "decode/family/time_types.h"

static const struct syscall_variant operations[] = {
    VARIANT(FUTEX_WAIT, {&type_address, &type_command, &type_uint, IN(&type_timespec)}),
    VARIANT(FUTEX_WAIT_PRIVATE, {&type_address, &type_command, &type_uint, IN(&type_timespec)}),
    VARIANT(FUTEX_WAKE, {&type_address, &type_command, &type_uint}),
    VARIANT(FUTEX_WAKE_PRIVATE, {&type_address, &type_command, &type_uint}),
    {},
};

const struct syscall_row futex_rows[] = {
    {"futex",
     0,
     {&type_address, UNKNOWN_COMMAND("FUTEX_???"), &type_uint, &type_address, &type_address,
      &type_hex32},
     .selector = &(struct selector){1, .tables = VARIANT_TABLES(operations)}},
    {"set_robust_list", 0, {&type_address, &type_unsigned}},
    {},
};
