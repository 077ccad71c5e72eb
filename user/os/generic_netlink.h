/* The families of generic netlink, which the kernel numbers as they register. */
#pragma once

#include <stdint.h>

typedef void generic_family_visitor(uint16_t id, const char *name);

/* Asks the running kernel. The name lasts only for the visit. */
int generic_netlink_families(generic_family_visitor *visit);
