(* Parses JSON records, sorts their keys, and pretty-prints them. *)

let tidy (records : string) : string =
  Yojson.Safe.seq_from_string records
  |> Seq.map Yojson.Safe.sort
  |> Seq.map (fun record -> Yojson.Safe.pretty_to_string record)
  |> List.of_seq |> String.concat "\n"

let () =
  let records = Driver.read_workload () in
  Driver.measure (fun () -> tidy records)
