#pragma once

#include <lua.h>

/* Makes CPU samples of the calling thread show the Lua functions that `lua` is running. */
void profile_attach(lua_State *lua);
void profile_detach(void);
