/* Marks the measured region of a benchmark. Call each function once, in this order. */
#ifndef ETALON_BENCH_H
#define ETALON_BENCH_H

#ifdef __cplusplus
extern "C" {
#endif

#ifdef __wasm__
__attribute__((import_module("bench"), import_name("start"))) void bench_start(void);
__attribute__((import_module("bench"), import_name("end"))) void bench_end(void);
#else
void bench_start(void);
void bench_end(void);
#endif

#ifdef __cplusplus
}
#endif

#endif
