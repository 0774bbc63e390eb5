// Comes before each of Lua's files. Unlike the `lua` benchmark's, it leaves Lua its `longjmp`.
#ifndef ETALON_LUA_SETTINGS_H
#define ETALON_LUA_SETTINGS_H

// WASI has no signals.
#define l_signalT int

// Addresses and the clock would otherwise change the work from run to run.
#define luai_makeseed(state) 0u
#define l_randomizePivot() 0u

#endif
