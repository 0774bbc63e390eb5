// Compiles program.lua, and calls it with the workload.
#include <bench.h>
#include <lauxlib.h>
#include <lualib.h>

#include "driver.h"

void fail_in_lua(lua_State *state) {
    fail("program.lua failed: %s", lua_tostring(state, -1));
}

int main(void) {
    Input program = read_file("program.lua");
    Input input = read_workload();

    bench_start();
    lua_State *state = luaL_newstate();
    luaL_requiref(state, LUA_GNAME, luaopen_base, 1);
    luaL_requiref(state, LUA_MATHLIBNAME, luaopen_math, 1);
    luaL_requiref(state, LUA_STRLIBNAME, luaopen_string, 1);
    luaL_requiref(state, LUA_TABLIBNAME, luaopen_table, 1);
    luaL_loadbuffer(state, program.bytes, program.size, "=program.lua");
    lua_pushlstring(state, input.bytes, input.size);
    lua_call(state, 1, 1);
    bench_end();

    puts(luaL_checkstring(state, -1));
    lua_close(state);
    free(input.bytes);
    free(program.bytes);
    return EXIT_SUCCESS;
}
