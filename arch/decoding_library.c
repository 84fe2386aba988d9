#include "arch/capstone.h"

#include <dlfcn.h>
#include <pthread.h>

#include "base/memory.h"

#define LIBRARY_NAME_FOR(major) "libcapstone.so." #major
#define LIBRARY_NAME(major) LIBRARY_NAME_FOR(major)

struct capstone capstone;
static char *failure;

/* capstone 4 sorts a global table when it first decodes x86, with no lock. A thread that read the
 * table meanwhile would miss an instruction's implicit register. */
static void decode_first_instruction(void)
{
    static const uint8_t add_to_al[] = {0x04, 0x01};
    csh handle;
    cs_insn *decoded;
    if (capstone.open(CS_ARCH_X86, CS_MODE_64, &handle) != CS_ERR_OK)
        return;
    if (capstone.disasm(handle, add_to_al, sizeof add_to_al, 0, 1, &decoded))
        capstone.free(decoded, 1);
    capstone.close(&handle);
}

static void load(void)
{
    void *library = dlopen(LIBRARY_NAME(CS_API_MAJOR), RTLD_LAZY);
#define FIND(name) &&(capstone.name = dlsym(library, "cs_" #name))
    if (library CAPSTONE_FUNCTIONS(FIND))
        decode_first_instruction();
    else
        failure = memory_string(dlerror() ?: "a function is missing");
}

static bool is_loaded(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, load);
    return !failure;
}

struct error *decoding_library_load(void)
{
    return is_loaded() ? NULL
                       : error_new("cannot load capstone, which decodes programs: %s", failure);
}

csh capstone_open(cs_arch arch, cs_mode mode)
{
    csh handle;
    return is_loaded() && capstone.open(arch, mode, &handle) == CS_ERR_OK ? handle : 0;
}
