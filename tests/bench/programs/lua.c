/* lua SCRIPT [ARG]...: the Lua interpreter, to be linked with the distribution's static library. */
#include <lauxlib.h>
#include <lualib.h>

int main(int argc, char **argv)
{
    if (argc < 2)
        return 2;
    lua_State *lua = luaL_newstate();
    luaL_openlibs(lua);
    int failed = luaL_loadfile(lua, argv[1]);
    if (!failed) {
        for (int i = 2; i < argc; i++)
            lua_pushstring(lua, argv[i]);
        failed = lua_pcall(lua, argc - 2, 0, 0);
    }
    if (failed)
        fprintf(stderr, "%s\n", lua_tostring(lua, -1));
    lua_close(lua);
    return failed;
}
