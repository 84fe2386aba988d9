/* Call-chain clustering (C3: Ottoni and Maher, CGO 2017): lays each hot function out after its
 * likeliest caller, and the densest clusters first. */
#pragma once

#include "report/profile/profile.h"

/* Reorders `functions`, which are distinct indices into the profile's. */
void clusters_order(const struct profile *profile, uint32_t *functions, size_t count);
