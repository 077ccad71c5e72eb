#include "decode/dump.h"

void dump_add(struct strbuf *out, const struct selection *selection, const struct call *call)
{
}
