// Every form of new and delete, with the figures of each line as in forms.c. With OWN_OPERATORS,
// the program has its own, which put a header before each block.
#include <cstdint>
#include <new>

#include "heap/keep.h"

#ifdef OWN_OPERATORS
SITE static char *with_header(size_t size)
{
    char *block = static_cast<char *>(malloc(size + 16));
    return block ? block + 16 : nullptr;
}

SITE void *operator new(size_t size)
{
    for (;;) {
        if (void *block = with_header(size))
            return block;
        std::new_handler handler = std::get_new_handler();
        if (!handler)
            throw std::bad_alloc();
        handler();
    }
}

SITE void operator delete(void *block) noexcept
{
    if (block)
        free(static_cast<char *>(block) - 16);
}

SITE void operator delete(void *block, size_t) noexcept
{
    operator delete(block);
}
#endif

struct Small {
    char bytes[40];
};

struct alignas(128) Wide {
    char bytes[256];
};

template <typename T> static inline __attribute__((always_inline)) T *kept(T *object)
{
    return static_cast<T *>(keep(object));
}

SITE static void forms()
{
    for (int i = 0; i < 1000; i++) {
        delete kept(new Small);                     /* = 1000 40000 0 0 */
        delete[] kept(new Small[3]);                /* = 1000 120000 0 0 */
        delete kept(new (std::nothrow) Small);      /* = 1000 40000 0 0 */
        delete[] kept(new (std::nothrow) Small[2]); /* = 1000 80000 0 0 */
        delete kept(new Wide);                      /* = 1000 256000 0 0 */
        delete[] kept(new (std::nothrow) Wide[2]);  /* = 1000 512000 0 0 */
    }
    for (int i = 0; i < 700; i++)
        keep(new char[13]);                       /* = 700 9100 700 9100 */
    keep(new Wide[3]);                            /* = 1 768 1 768 */
    keep(operator new(65, std::align_val_t(64))); /* = 1 65 1 65 */
    keep(new char[1 << 20]);                      /* = 1 1048576 1 1048576 */
}

static void *reserve;

SITE static void give_up_reserve()
{
    free(reserve);
    keep(malloc(17)); /* = 1 17 1 17 */
    std::set_new_handler(nullptr);
}

SITE static void failing()
{
    reserve = keep(malloc(5000)); /* = 1 5000 0 0 */
    std::set_new_handler(give_up_reserve);
    for (int i = 0; i < 100; i++) {
        try {
            keep(new char[opaque(i % 2 ? 19 : SIZE_MAX / 4)]); /* = 50 950 50 950 */
        } catch (const std::bad_alloc &) {
            keep(new char[23]); /* = 50 1150 50 1150 */
        }
        CHECK(!keep(new (std::nothrow) char[opaque(SIZE_MAX / 4)])); /* = 0 0 0 0 */
    }
}

int main(int argc, char **)
{
    forms();
    if (argc == 1)
        failing();
    return 0;
}
