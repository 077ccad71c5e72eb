/* A sink that writes every record it is given, of any kind, to a recording. */
#pragma once

#include "os/output.h"
#include "record/block.h"
#include "record/sink.h"

struct recording_writer {
    struct record_sink sink;
    struct output output;
    enum recording_content content;
    struct strbuf pending;

    /* A profile is compressed, and written a slice at a time. */
    struct block_packer packer;
    struct strbuf packed;
    bool holds_slice;
};

/* The sink's `start` creates the file, and its `finish` marks it as whole. */
void recording_writer_init(struct recording_writer *writer, const char *path,
                           enum recording_content content);

/* Harmless on a zeroed writer. */
void recording_writer_free(struct recording_writer *writer);
