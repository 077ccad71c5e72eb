#pragma once

#include "kernel.h"

char LICENSE[] SEC("license") = "Dual BSD/GPL";
