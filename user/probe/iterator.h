#pragma once

#include "base/strbuf.h"

struct bpf_link;

/* Runs an attached BPF iterator to its end, and appends what it wrote. */
int iterator_run(const struct bpf_link *link, struct strbuf *written);
