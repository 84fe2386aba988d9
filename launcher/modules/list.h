/* --list: how each function in scope would be probed, or why not. */
#pragma once

#include <stdio.h>

#include "base/error.h"
#include "launcher/modules/scope.h"

/* Covers the program and the libraries in scope that it starts with. Runs none of their code. */
MUST_CHECK struct error *list_program(const char *path, struct scope *scope, FILE *out);
