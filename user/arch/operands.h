/* Where the values that a probe reads without DWARF are. */
#pragma once

#include <stdbool.h>

#include "sonde/value_location.h"

/* All 64 bits of a call's integer register, counted from 0. */
struct value_location operand_of_argument(unsigned index);

/*
 * Reads SIZE@OPERAND, as a USDT note gives an argument. If the operand is of a kind that cannot be
 * read, such as a symbol or a floating-point register, the base is VALUE_NOWHERE.
 */
struct value_location operand_parse(const char *text);
