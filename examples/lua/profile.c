/*
 * Lua's stack can be read only between instructions. So the sampler's signal handler just sets a
 * hook, the one call that Lua allows there, and the hook writes the sample. Each function is
 * registered when a sample first meets it, with one offset for each of its lines.
 *
 * Hooks belong to one coroutine: time in another is charged to the call that resumed it.
 */
#include "profile.h"

#include <lauxlib.h>
#include <stdlib.h>
#include <tracepipe/tracepipe.h>

/* The registry's table of module ids by file, and of method addresses by file and line. */
#define KNOWN "tracepipe"

/* Pops a key, and gives its value in the table on top of the stack, or 0. */
static uint64_t recall(lua_State *lua)
{
    lua_rawget(lua, -2);
    uint64_t value = (uint64_t)lua_tointeger(lua, -1);
    lua_pop(lua, 1);
    return value;
}

static uint64_t module_of(lua_State *lua, const char *file)
{
    lua_pushstring(lua, file);
    uint64_t module = recall(lua);
    if (module == 0 && tp_module_register(file, &module) == 0) {
        lua_pushinteger(lua, (lua_Integer)module);
        lua_setfield(lua, -2, file);
    }
    return module;
}

static size_t line_count_of(const lua_Debug *frame)
{
    return frame->linedefined > 0 ? (size_t)(frame->lastlinedefined - frame->linedefined) + 1 : 0;
}

static uint64_t register_function(lua_State *lua, const lua_Debug *frame, const char *file)
{
    size_t line_count = line_count_of(frame);
    tp_source_line *lines = calloc(line_count + 1, sizeof *lines);
    if (!lines)
        return 0;
    for (uint32_t offset = 0; offset < line_count; offset++)
        lines[offset] = (tp_source_line){offset, (uint32_t)frame->linedefined + offset};
    const char *unnamed = frame->linedefined == 0 ? "main_chunk" : "anonymous";
    const tp_method_options method = {
        .size = sizeof method,
        .scope = "lua",
        .name = frame->name ? frame->name : unnamed,
        .code_bytes = line_count + 2, /* room for one past the last line */
        .file = file,
        .lines = lines,
        .line_count = line_count,
        .module = module_of(lua, file),
    };
    uint64_t address = 0;
    tp_method_register(&method, &address);
    free(lines);
    return address;
}

static uint64_t address_of(lua_State *lua, const lua_Debug *frame)
{
    const char *file = frame->source[0] == '@' ? frame->source + 1 : frame->short_src;
    /* Every C function has the same file and line, so only its name tells it apart. */
    const char *name = frame->linedefined < 0 && frame->name ? frame->name : "";
    lua_pushfstring(lua, "%s:%d:%s", file, frame->linedefined, name);
    uint64_t address = recall(lua);
    if (address == 0) {
        address = register_function(lua, frame, file);
        lua_pushfstring(lua, "%s:%d:%s", file, frame->linedefined, name);
        lua_pushinteger(lua, (lua_Integer)address);
        lua_rawset(lua, -3);
    }
    bool has_line = line_count_of(frame) > 0 && frame->currentline >= frame->linedefined;
    return address + (has_line ? (uint64_t)(frame->currentline - frame->linedefined) : 0);
}

static void write_sample(lua_State *lua, lua_Debug *event)
{
    (void)event;
    lua_sethook(lua, NULL, 0, 0);
    luaL_getsubtable(lua, LUA_REGISTRYINDEX, KNOWN);
    uint64_t frames[TP_MAX_STACK_FRAMES];
    size_t count = 0;
    for (lua_Debug frame; count < TP_MAX_STACK_FRAMES && lua_getstack(lua, (int)count, &frame);
         count++) {
        lua_getinfo(lua, "Sln", &frame);
        frames[count] = address_of(lua, &frame) + (count > 0);
    }
    lua_pop(lua, 1);
    tp_sample_write(frames, count);
}

/* The return hook charges a C function's time to it, before its caller goes on. */
static void request_sample(void *lua)
{
    lua_sethook(lua, write_sample, LUA_MASKCOUNT | LUA_MASKRET, 1);
}

void profile_attach(lua_State *lua)
{
    const tp_thread_options options = {
        .size = sizeof options, .request_sample = request_sample, .context = lua};
    tp_thread_configure(&options);
}

void profile_detach(void)
{
    tp_thread_configure(NULL);
}
