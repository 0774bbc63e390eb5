// Comes before each of Lua's files.
#ifndef ETALON_LUA_SETTINGS_H
#define ETALON_LUA_SETTINGS_H

// Any error ends the benchmark, so Lua needs no `longjmp` and runs on every engine.
struct lua_State;
__attribute__((noreturn)) void fail_in_lua(struct lua_State *state);
#define LUAI_THROW(state, handler) fail_in_lua(state)
#define LUAI_TRY(state, handler, action) action
#define luai_jmpbuf int

// WASI has no signals.
#define l_signalT int

// Addresses and the clock would otherwise change the work from run to run.
#define luai_makeseed(state) 0u
#define l_randomizePivot() 0u

#endif
