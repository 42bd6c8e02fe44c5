/*
 * Lua 5.4 with libtracepipe: profiles show Lua's functions and lines.
 *
 *     lua SCRIPT [ARGUMENT...]
 *
 * Scripts get trace(text), which writes an event, and collect(), a full garbage collection that
 * tools see as one.
 */
#include <lauxlib.h>
#include <lualib.h>
#include <stdio.h>
#include <tracepipe/tracepipe.h>

#include "profile.h"

TP_PROVIDER(script, "Example-Lua");
TP_EVENT_FULL(script, message, 1, 0, TP_OPCODE_INFO, TP_EVENT_NO_STACK, TP_LEVEL_INFO, 0x1,
              TP_STRN(text));

static int trace(lua_State *lua)
{
    size_t length = 0;
    const char *text = luaL_checklstring(lua, 1, &length);
    TP_WRITE(script, message, text, length);
    return 0;
}

static int collect(lua_State *lua)
{
    tp_gc_begin(2, TP_GC_INDUCED);
    lua_gc(lua, LUA_GCCOLLECT);
    tp_gc_end((uint64_t)lua_gc(lua, LUA_GCCOUNT) * 1024);
    return 0;
}

static int run_script(lua_State *lua, int argc, char **argv)
{
    int status = luaL_loadfile(lua, argv[1]);
    if (status == LUA_OK && lua_checkstack(lua, argc)) {
        for (int at = 2; at < argc; at++)
            lua_pushstring(lua, argv[at]);
        status = lua_pcall(lua, argc - 2, 0, 0);
    }
    if (status != LUA_OK)
        fprintf(stderr, "%s\n", luaL_tolstring(lua, -1, NULL));
    return status == LUA_OK ? 0 : 1;
}

int main(int argc, char **argv)
{
    if (argc < 2) {
        fprintf(stderr, "usage: %s SCRIPT [ARGUMENT...]\nTry demo.lua, which lies beside it.\n",
                argv[0]);
        return 2;
    }
    lua_State *lua = luaL_newstate();
    if (!lua)
        return 1;
    luaL_openlibs(lua);
    lua_register(lua, "trace", trace);
    lua_register(lua, "collect", collect);
    profile_attach(lua);

    int status = tp_init(NULL) == 0 ? run_script(lua, argc, argv) : 1;

    tp_shutdown();
    profile_detach();
    lua_close(lua);
    return status;
}
