/* Memory that the program maps by itself, with comments as in own_apis.c. */
#include <pthread.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>

#include "heap/keep.h"

#define PAGE 4096
#define MAP(address, size, flags)                                                                  \
    keep(mmap(address, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | (flags), -1, 0))

/* MAPPINGS: whole mmap 101 20971520 1 20961520 */
SITE static void whole(void)
{
    for (int i = 0; i < 100; i++)
        CHECK(munmap(MAP(NULL, 100, 0), 100) == 0);
    char *kept = MAP(NULL, 20961520, 0);
    memset(kept, 1, 20961520);
    CHECK(MAP(NULL, opaque(0), 0) == MAP_FAILED && MAP(NULL, 1UL << 60, 0) == MAP_FAILED);
    CHECK(munmap(kept + 1, PAGE) != 0 && munmap(kept, 0) != 0);
}

/* MAPPINGS: over mmap 1 4096 1 4096 */
SITE static void over(char *address)
{
    CHECK(MAP(address, PAGE, MAP_FIXED) == address);
}

/* Pages 1, 4 and 6 to 8 are left.
 * MAPPINGS: cut_up mmap 1 40000 3 20480 */
SITE static char *cut_up(void)
{
    char *pages = MAP(NULL, 40000, 0);
    CHECK(munmap(pages, 1) == 0 && munmap(pages + 2 * PAGE, 2 * PAGE) == 0);
    over(pages + 5 * PAGE);
    CHECK(munmap(pages + 9 * PAGE, PAGE) == 0);
    return pages;
}

/* MAPPINGS: moved mmap 3 1060864 1 8192 */
SITE static void moved(void)
{
    void *pages = keep(mremap(MAP(NULL, PAGE, 0), PAGE, 256 * PAGE, MREMAP_MAYMOVE));
    CHECK(mremap(pages, 256 * PAGE, 1UL << 60, MREMAP_MAYMOVE) == MAP_FAILED);
    keep(mremap(pages, 256 * PAGE, 2 * PAGE, 0));
}

/* MAPPINGS: churn mmap 4000 49152000 0 0
 * MAPPINGS: churn heap 4 268435456 0 0 */
SITE static void *churn(void *unused)
{
    for (int i = 0; i < 500; i++)
        CHECK(munmap(mremap(MAP(NULL, PAGE, 0), PAGE, 5 * PAGE, MREMAP_MAYMOVE), 5 * PAGE) == 0);
    free(keep(malloc(64 << 20)));
    return unused;
}

int main(void)
{
    whole();
    char *pages = cut_up();
    moved();
    if (!fork())
        _exit(munmap(pages + 6 * PAGE, PAGE));
    wait(NULL);
    pthread_t threads[4];
    for (int i = 0; i < 4; i++)
        CHECK(pthread_create(&threads[i], NULL, churn, NULL) == 0);
    for (int i = 0; i < 4; i++)
        pthread_join(threads[i], NULL);
}
