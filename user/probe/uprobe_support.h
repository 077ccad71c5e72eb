/* What this kernel lets us do with uprobes. The checks attach nothing, and need privilege. */
#pragma once

#include <stdbool.h>

/* 0 if uprobes can be used, -ENOENT if the kernel has none, or the errno of its refusal. */
int uprobe_check_usable(void);

/* Whether it has uprobe-multi links whose pid filter covers every thread of a process. */
bool uprobe_has_multi_links(void);
