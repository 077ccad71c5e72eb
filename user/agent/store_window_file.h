/* One window's file: a header, the symbol files that it refers to, and a section for each track. */
#pragma once

#include "agent/store_folder.h"

struct store_window_file {
    struct store_window_header header;
    ARRAY(struct store_reference) references;
    struct strbuf packed[STORE_SECTIONS]; /* those that were asked for */
};

#define STORE_ALL_SECTIONS ((1U << STORE_SECTIONS) - 1)

/* Reads the header, the references, and the sections with a bit in `wanted`. -EBADMSG is damage. */
int store_window_read(const struct store_folder *folder, struct store_sequences name,
                      unsigned wanted, struct store_window_file *file);
/* Appends the file's bytes. */
void store_window_lay_out(struct store_window_file *file, struct strbuf *out);
void store_window_free(struct store_window_file *file);

/* Compresses the parts as one section, each with its own statistics. */
int store_window_pack(struct store_window_file *file, unsigned section, const struct strbuf *parts,
                      size_t count, uint64_t load);
/* Replaces what `plain` holds. */
int store_window_unpack(const struct store_window_file *file, unsigned section,
                        struct strbuf *plain);

void store_window_warn(const struct store_folder *folder, struct store_sequences name, int error);

/* Windows this close follow one another without a gap. */
static inline bool store_times_meet(uint64_t end, uint64_t start)
{
    return (end > start ? end - start : start - end) <= 10000000;
}

static inline uint64_t store_window_middle(const struct store_window_header *header)
{
    return header->start + (header->end - header->start) / 2;
}
