(* What every OCaml driver needs: its input and the markers. *)

external bench_start : unit -> unit = "bench_start"
external bench_end : unit -> unit = "bench_end"

let read_workload () : string =
  let path =
    match Sys.getenv_opt "WASM_BENCH_USE_SMALL_WORKLOAD" with
    | Some _ -> "small.input"
    | None -> "default.input"
  in
  In_channel.with_open_bin path In_channel.input_all

(** Runs [work] as the measured region, and prints the size and checksum of its
    result. *)
let measure (work : unit -> string) : unit =
  bench_start ();
  let result = work () in
  bench_end ();
  Printf.printf "%d bytes, checksum %s\n" (String.length result)
    (Digest.to_hex (Digest.string result))
