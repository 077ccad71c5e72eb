/* Makes bytes from a traced program safe in each output. For a terminal, see base/text.h. */
#pragma once

#include <stddef.h>

#include "base/strbuf.h"

enum hex_strings {
    HEX_NEVER,
    HEX_IF_BINARY, /* the whole string, if any byte of it is not text */
    HEX_ALWAYS,
};

/* Appends the inside of a C string literal. Bytes in `also`, which may be NULL, are escaped too. */
void escape_c(struct strbuf *out, const void *bytes, size_t size, enum hex_strings hex,
              const char *also);

/* The same without `also`, into room for ESCAPED_BYTES for each byte. Returns the end. */
#define ESCAPED_BYTES 4
char *put_escaped(char *at, const void *bytes, size_t size, enum hex_strings hex);

/* Appends a JSON string with its quotes. A byte that is not UTF-8 becomes U+FFFD. */
void escape_json(struct strbuf *out, const void *bytes, size_t size);
