/* The DWARF number of a general register is the one that instructions give it. */
#pragma once

#define DWARF_LINK_REGISTER 30
#define DWARF_V0 64
