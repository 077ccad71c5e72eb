/* What the kernel tells of the BPF programs that are loaded, whoever loaded them. */
#pragma once

#include <linux/bpf.h>
#include <stdbool.h>
#include <stdint.h>

/* Advances to the next higher id. False if there is none, or we may not ask. */
bool bpf_programs_next(uint32_t *id);

/* Fills `info`, and the arrays that it points to. */
int bpf_programs_describe(uint32_t id, struct bpf_prog_info *info);
