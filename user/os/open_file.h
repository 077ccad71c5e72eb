/* What another process's descriptor refers to, from procfs. */
#pragma once

#include <sys/types.h>

#include "base/strbuf.h"
#include "sonde/descriptor_record.h"

/* Appends a struct descriptor_record and its name, or nothing if the descriptor is not open. */
void open_file_describe(struct strbuf *out, pid_t tid, int fd);

/* This process's root, or one that matches no directory if the kernel will not say. */
struct root_directory open_file_own_root(void);
