//! Parses Zig source that has lost its indentation, and prints it as `zig fmt` does.

const std = @import("std");

extern "bench" fn start() void;
extern "bench" fn end() void;

pub fn main(init: std.process.Init) !void {
    const allocator = std.heap.wasm_allocator;
    const is_small = init.environ_map.contains("WASM_BENCH_USE_SMALL_WORKLOAD");
    const path = if (is_small) "small.input" else "default.input";
    const source = try std.Io.Dir.cwd().readFileAllocOptions(init.io, path, allocator, .unlimited, .of(u8), 0);

    start();
    const tree = try std.zig.Ast.parse(allocator, source, .{});
    if (tree.errors.len != 0) return error.TheWorkloadDoesNotParse;
    const formatted = try tree.renderAlloc(allocator);
    end();

    var buffer: [128]u8 = undefined;
    var stdout = std.Io.File.stdout().writerStreaming(init.io, &buffer);
    const sum = std.hash.Fnv1a_64.hash(formatted);
    try stdout.interface.print("{d} nodes, {d} bytes, checksum {x:0>16}\n", .{ tree.nodes.len, formatted.len, sum });
    try stdout.interface.flush();
}
