/* The data that a call read or wrote, in hexadecimal, for -e read= and -e write=. */
#pragma once

#include "decode/selection.h"

/* The descriptors for which the slot's call is dumped, or NULL if there is none. */
const struct descriptor_list *dump_descriptors(const struct selection *selection, uint32_t slot);

/* Appends whole lines, if the finished call is one whose data is wanted. */
void dump_add(struct strbuf *out, const struct selection *selection, const struct call *call);
