;; The externals of driver.ml. Each takes OCaml's unit, and gives it back.
(module
  (import "bench" "start" (func $start))
  (import "bench" "end" (func $end))
  (func (export "bench_start") (param (ref eq)) (result (ref eq))
    (call $start)
    (local.get 0))
  (func (export "bench_end") (param (ref eq)) (result (ref eq))
    (call $end)
    (local.get 0)))
