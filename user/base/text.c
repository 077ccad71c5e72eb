#include "base/text.h"

#include <locale.h>
#include <wchar.h>
#include <wctype.h>

/* These reorder the text around them, so one name could pass for another. */
static bool is_direction_control(wchar_t code)
{
    return (code >= 0x202a && code <= 0x202e) || (code >= 0x2066 && code <= 0x2069);
}

struct text_char text_next(const char *bytes, size_t size)
{
    static _Thread_local locale_t utf8;
    unsigned char first = bytes[0];

    if (first < 0x80)
        return (struct text_char){first, 1, true, first >= ' ' && first < 0x7f};
    if (!utf8)
        utf8 = newlocale(LC_CTYPE_MASK, "C.UTF-8", NULL);

    wchar_t code = 0;
    locale_t previous = uselocale(utf8);
    size_t length = mbrtowc(&code, bytes, size, &(mbstate_t){});
    bool printable = iswprint(code) && !is_direction_control(code);
    uselocale(previous);

    if (length > 4 || code > 0x10ffff)
        return (struct text_char){first, 1, false, false};
    return (struct text_char){code, length, true, printable};
}

void text_add_printable(struct strbuf *out, const char *bytes, size_t size)
{
    for (size_t at = 0; at < size;) {
        struct text_char next = text_next(bytes + at, size - at);

        if (next.printable) {
            strbuf_add(out, bytes + at, next.length);
            at += next.length;
        } else {
            strbuf_printf(out, "\\x%02x", (unsigned char)bytes[at++]);
        }
    }
}
