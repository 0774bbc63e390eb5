(* Links each word of some prose to the next in a persistent graph, and finds
   its strongly connected components and some shortest paths. *)

module Words = Graph.Persistent.Digraph.Concrete (String)
module Components = Graph.Components.Make (Words)

module Paths =
  Graph.Path.Dijkstra
    (Words)
    (struct
      include Int

      type edge = Words.E.t

      let weight ((_, word) : edge) : int = String.length word
    end)

let link (words : string array) : Words.t =
  let add graph i = Words.add_edge graph words.(i) words.(i + 1) in
  Seq.fold_left add Words.empty (Seq.init (Array.length words - 1) Fun.id)

let describe (words : string array) : string =
  let graph = link words in
  let components, _ = Components.scc graph in
  let distance part =
    let goal = words.(part * (Array.length words - 1) / 4) in
    string_of_int (snd (Paths.shortest_path graph words.(0) goal))
  in
  Printf.sprintf "%d words, %d links, %d components, distances %s"
    (Words.nb_vertex graph) (Words.nb_edges graph) components
    (String.concat " " (List.map distance [ 1; 2; 3; 4 ]))

let () =
  let words = String.split_on_char ' ' (Driver.read_workload ()) in
  Driver.measure (fun () -> describe (Array.of_list words))
