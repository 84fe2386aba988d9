/* Functions with the symbols that a D compiler gives, each called once. */
#define D_FUNCTION(name, symbol)                                                                   \
    static void name(void) __asm__(symbol);                                                        \
    __attribute__((noipa)) static void name(void)                                                  \
    {                                                                                              \
        calls += __LINE__;                                                                         \
    }

/* Each pair of back references doubles the type before it. */
#define TIMES_4(text) text text text text

static volatile int calls;

D_FUNCTION(start, "_Dmain")
D_FUNCTION(instance, "_D4shop__T5totalTiZQjFNbNiiZi")
D_FUNCTION(cloned, "_D4shop4Cart3addMFAyaZv.part.0")
D_FUNCTION(enormous, "_D4shop3bigFPPPPi" TIMES_4(TIMES_4(TIMES_4("HQgQi"))) "Zv")

int main(void)
{
    start();
    instance();
    cloned();
    enormous();
    return 0;
}
