#include "decode/netlink_families.h"

#include <linux/genetlink.h>

#include "base/array.h"
#include "os/generic_netlink.h"

static struct constants families =
    CONSTANTS("GENERIC_FAMILY_???", {GENL_ID_CTRL, "nlctrl"}, {GENL_ID_VFS_DQUOT, "VFS_DQUOT"});
static ARRAY(struct constant) registered;
static bool should_ask;

static void add_family(uint16_t id, const char *name)
{
    ARRAY_PUSH(&registered, {id, alloc_string(name)});
}

void netlink_families_are_live(void)
{
    should_ask = true;
}

const struct constants *netlink_families(void)
{
    if (should_ask && generic_netlink_families(add_family) == 0) {
        ARRAY_PUSH(&registered, {});
        families.entries = registered.items;
    }
    should_ask = false;
    return &families;
}
