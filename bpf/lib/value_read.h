/* Evaluates a struct value_location in a uprobe. */
#pragma once

#include "sonde/value_location.h"
#include "uprobe_registers.h"

/*
 * Fails if there is no such value, or memory on the way to it is not mapped or not resident.
 * `value` also serves as scratch: point it into a map or a record, to keep the frame small.
 */
static __always_inline bool value_read(const struct pt_regs *regs,
                                       const struct value_location *location, __u64 *value)
{
    __u64 word = location->offset;

    if (location->base == VALUE_NOWHERE)
        return false;
    if (location->base == VALUE_REGISTER)
        word += arch_register(regs, location->reg);
    else if (location->base == VALUE_STACK)
        word += PT_REGS_SP(regs);
    else if (location->base == VALUE_PROBE)
        word += PT_REGS_IP(regs);
    if (location->scale)
        word += arch_register(regs, location->index) * location->scale;

    for (__u32 i = 0; i < VALUE_MAX_LOADS && i < location->loads; i++) {
        __u64 size = i + 1 == location->loads ? ((location->size - 1) & 7) + 1 : sizeof(*value);

        *value = 0;
        if (bpf_probe_read_user(value, size, (const void *)word))
            return false;
        word = *value + location->addends[i];
    }
    *value = value_narrow(location, word);
    return true;
}
