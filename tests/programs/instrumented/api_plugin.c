/* Shows the state that it shares with api.c, and switches logging off. */
#include <cyg-profile.h>
#include <stdio.h>

__attribute__((visibility("default"))) void act(void);

void act(void)
{
    printf("plugin %d %s\n", cygprofile_isenabled(), cygprofile_getfilename());
    cygprofile_disable();
}
