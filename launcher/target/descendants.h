/* The children of processes, their children and so on, as /proc has them now. */
#pragma once

#include "launcher/target/procfs.h"

/* Parents come before their children. The launcher and the roots are left out. The caller frees the
 * list. */
number_list descendants_of(const number_list *roots);
