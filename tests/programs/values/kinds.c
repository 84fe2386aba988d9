/* Calls functions with values of the kinds that random prototypes leave out. With an argument, it
 * ends by writing through a null pointer. */
#include <complex.h>
#include <math.h>
#include <setjmp.h>
#include <stdlib.h>
#include <string.h>

#include "values/keep.h"

struct account {
    char owner[8];
    int balance;
};

union number {
    int whole;
    float real;
};

typedef float quad __attribute__((vector_size(16)));

static struct account accounts[4];
static jmp_buf escape;

KEEP struct account *find(int id)
{
    return id < 4 ? &accounts[id] : NULL;
}

KEEP void rename_owner(struct account *account, const char *owner)
{
    strcpy(account->owner, owner); // NOLINT: the names are short.
    account->balance++;
}

KEEP const char *echo(const char *text)
{
    return text;
}

KEEP void scribble(char *text)
{
    text[0] = 'X';
}

KEEP struct account copy(struct account account, union number number)
{
    account.balance += number.whole;
    return account;
}

KEEP quad wide(quad four, double complex point, double limit)
{
    USE(point);
    USE(limit);
    return four + four;
}

KEEP int inner(int n)
{
    return n * 3;
}

KEEP int outer(int n)
{
    return inner(n + 1);
}

KEEP int depth(int n) // NOLINT(misc-no-recursion)
{
    int below = n ? depth(n - 1) : 0;
    USE(below);
    return below + 10;
}

KEEP int leave(int code)
{
    longjmp(escape, code);
}

int main(int argc, char **argv)
{
    (void)argv;
    char buffer[] = "abc";
    scribble(buffer);
    scribble(buffer);
    USE(echo("\033[2J\"\\\n\xff\xe2\x80\xae é"));
    USE(copy((struct account){"ann", 5}, (union number){.whole = 1065353216}).balance);
    USE(wide((quad){1, 2, 3, 0.1F}, 1.5 - 2 * I, -INFINITY)[0] > 0);
    USE(outer(1));
    USE(inner(7));
    USE(depth(2));
    if (!setjmp(escape))
        USE(leave(9));
    for (int i = 0; i < 1000; i++)
        rename_owner(find(i < 997 ? 1 : i - 997), "bob");
    if (argc > 1)
        rename_owner(find(404), "eve");
    return 0;
}
