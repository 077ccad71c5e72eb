/* The sites for a request's places: the entries of functions, and the ways that they return. */
#pragma once

#include "sites/code_map.h"
#include "sites/plan.h"

/* How many tail calls in a row are followed to find where a call returns. */
#define TAIL_CALL_DEPTH_MAX 8

/* Adds to `sites`, in no order and perhaps several for an instruction, and to `unseen`. */
void places_plan(const struct binary *binary, const struct code_map *code,
                 const struct site_request *request, struct site_plan *plan);
