#include "agent/push_services.h"

#include <stdio.h>

#include "base/clock.h"
#include "base/text.h"

#define SHORT_CONTAINER_ID 12
#define IDLE_NS (3600 * NS_PER_SECOND)

/* Units of other kinds, such as a login's scope, are named afresh each time. */
static size_t service_unit_length(const char *unit)
{
    const char *ending = unit ? strrchr(unit, '.') : NULL;

    if (!ending || strcmp(ending, ".service") != 0)
        return 0;
    return LESSER(strcspn(unit, "@"), (size_t)(ending - unit));
}

void service_name_add(struct strbuf *out, const char *container, const char *unit,
                      const char *process)
{
    size_t start = out->length;

    if (container && *container)
        text_add_printable(out, container, strnlen(container, SHORT_CONTAINER_ID));
    else if (service_unit_length(unit))
        text_add_printable(out, unit, service_unit_length(unit));
    else if (process) /* The kernel's threads are numbered after a slash, as in kworker/3:1. */
        text_add_printable(out, process, strcspn(process, "/"));

    if (out->length == start)
        strbuf_add_string(out, "unknown");
    if (out->length - start < SERVICE_NAME_SIZE)
        return;
    out->length = start + SERVICE_NAME_SIZE - 1;
    while ((out->data[out->length] & 0xc0) == 0x80)
        out->length--;
}

const char *services_admit(struct services *services, const char *name, uint64_t now)
{
    struct service *oldest = services->known;

    for (struct service *each = services->known; each < services->known + MAX_SERVICES; each++) {
        if (!strcmp(each->name, name)) {
            each->last_seen = now;
            return name;
        }
        if (each->last_seen < oldest->last_seen)
            oldest = each;
    }
    if (*oldest->name && oldest->last_seen + IDLE_NS > now)
        return SERVICE_OVERFLOW;
    snprintf(oldest->name, sizeof(oldest->name), "%s", name);
    oldest->last_seen = now;
    return name;
}
