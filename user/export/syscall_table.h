/* Summed syscalls as strace's table. */
#pragma once

#include "base/strbuf.h"
#include "view/call_summary.h"

/* Appends the rows in their present order. */
void syscall_table_print(struct strbuf *out, const struct call_summary *summary);
