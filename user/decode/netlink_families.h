/* Names for the families of generic netlink, whose numbers differ from boot to boot. */
#pragma once

#include "emit/constants.h"

/* Says that the calls are the running kernel's, not a recording's, so that it can be asked. */
void netlink_families_are_live(void);
/* Without that, only those whose numbers are fixed. */
const struct constants *netlink_families(void);
