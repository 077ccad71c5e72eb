#include "base/log.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/cleanup.h"
#include "base/strbuf.h"
#include "base/text.h"

bool log_debug_enabled;

void log_with_error(int error, const char *format, ...)
{
    CLEANUP(strbuf_free) struct strbuf message = {};
    CLEANUP(strbuf_free) struct strbuf line = {};
    va_list arguments;

    va_start(arguments, format);
    errno = abs(error);
    strbuf_vprintf(&message, format, arguments);
    va_end(arguments);

    strbuf_add_string(&line, "sonde: ");
    text_add_printable(&line, message.data, message.length);
    strbuf_add_char(&line, '\n');
    fwrite(line.data, 1, line.length, stderr);
}
