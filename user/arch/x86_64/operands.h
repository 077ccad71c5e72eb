/* An instruction as Zydis sees it, for the files of this folder. */
#pragma once

#include <Zydis/Zydis.h>

#include "arch/instruction.h"

/* Operands take as long again to decode, so only the few instructions that need them pay. */
struct with_operands {
    ZydisDecodedInstruction raw;
    ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
};

bool decode_operands(const struct instruction *instruction, struct with_operands *full);

/* Any part of it. */
bool writes_register(const struct with_operands *full, ZydisRegister wanted);
