#include "export/header_text.h"

#include "base/cleanup.h"
#include "view/profile_header.h"

void header_text_add(struct strbuf *out, const struct profile *profile, const char *prefix)
{
    CLEANUP(profile_header_free) struct profile_header header = {};

    profile_header_build(&header, profile);
    ARRAY_FOREACH (line, &header.lines)
        if (*line->text)
            strbuf_printf(out, "%s%s\n", prefix, line->text);
}
