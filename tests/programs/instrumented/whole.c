/* Calls part.c, which calls back. */
void part_called(void (*back)(void));

static volatile int sink;

static inline __attribute__((always_inline)) void whole_inlined(void)
{
    sink++;
}

static void called_back(void)
{
    whole_inlined();
}

int main(void)
{
    for (int i = 0; i < 7; i++)
        part_called(called_back);
    return sink != 7;
}
