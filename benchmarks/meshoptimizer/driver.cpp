// Prepares loose triangles for rendering, as an asset pipeline would.
#include <bench.h>
#include <meshoptimizer.h>

#include <utility>
#include <vector>

#include "driver.h"

namespace {

struct Vertex {
    float position[3];
};

using Bytes = std::vector<unsigned char>;
using Indices = std::vector<unsigned>;

struct Mesh {
    std::vector<Vertex> vertices;
    Indices indices;
};

struct EncodedMesh {
    Bytes vertices;
    Bytes indices;
};

// The workload holds three little-endian 16-bit coordinates for each corner.
std::vector<Vertex> read_corners() {
    constexpr size_t corner_size = 3 * sizeof(uint16_t);
    Input input = read_workload();
    if (input.size % (3 * corner_size) != 0) {
        fail("the workload ends inside a triangle; build the benchmark again");
    }
    std::vector<Vertex> corners(input.size / corner_size);
    const auto *next = reinterpret_cast<const unsigned char *>(input.bytes);
    for (Vertex &corner : corners) {
        for (float &coordinate : corner.position) {
            coordinate = static_cast<float>(next[0] | next[1] << 8);
            next += sizeof(uint16_t);
        }
    }
    free(input.bytes);
    return corners;
}

Mesh weld(const std::vector<Vertex> &corners) {
    size_t count = corners.size();
    Indices remap(count);
    size_t distinct = meshopt_generateVertexRemap(remap.data(), nullptr, count, corners.data(),
                                                  count, sizeof(Vertex));
    Mesh mesh{std::vector<Vertex>(distinct), Indices(count)};
    meshopt_remapVertexBuffer(mesh.vertices.data(), corners.data(), count, sizeof(Vertex),
                              remap.data());
    meshopt_remapIndexBuffer(mesh.indices.data(), nullptr, count, remap.data());
    return mesh;
}

void reorder(Mesh &mesh) {
    constexpr float tolerated_cache_loss = 1.05F;
    unsigned *indices = mesh.indices.data();
    Vertex *vertices = mesh.vertices.data();
    meshopt_optimizeVertexCache(indices, indices, mesh.indices.size(), mesh.vertices.size());
    meshopt_optimizeOverdraw(indices, indices, mesh.indices.size(), vertices->position,
                             mesh.vertices.size(), sizeof(Vertex), tolerated_cache_loss);
    meshopt_optimizeVertexFetch(vertices, indices, mesh.indices.size(), vertices,
                                mesh.vertices.size(), sizeof(Vertex));
}

Indices simplify(const Mesh &mesh) {
    constexpr float tolerated_error = 0.05F;
    size_t count = mesh.indices.size();
    Indices coarse(count);
    coarse.resize(meshopt_simplify(coarse.data(), mesh.indices.data(), count,
                                   mesh.vertices[0].position, mesh.vertices.size(), sizeof(Vertex),
                                   count / 4, tolerated_error, 0, nullptr));
    return coarse;
}

EncodedMesh encode(const Mesh &mesh) {
    Bytes vertices(meshopt_encodeVertexBufferBound(mesh.vertices.size(), sizeof(Vertex)));
    vertices.resize(meshopt_encodeVertexBuffer(vertices.data(), vertices.size(),
                                               mesh.vertices.data(), mesh.vertices.size(),
                                               sizeof(Vertex)));
    Bytes indices(meshopt_encodeIndexBufferBound(mesh.indices.size(), mesh.vertices.size()));
    indices.resize(meshopt_encodeIndexBuffer(indices.data(), indices.size(), mesh.indices.data(),
                                             mesh.indices.size()));
    if (vertices.empty() || indices.empty()) {
        fail("meshoptimizer cannot encode the mesh");
    }
    return {std::move(vertices), std::move(indices)};
}

Mesh decode(const EncodedMesh &encoded, size_t vertex_count, size_t index_count) {
    Mesh mesh{std::vector<Vertex>(vertex_count), Indices(index_count)};
    if (meshopt_decodeVertexBuffer(mesh.vertices.data(), vertex_count, sizeof(Vertex),
                                   encoded.vertices.data(), encoded.vertices.size()) != 0 ||
        meshopt_decodeIndexBuffer(mesh.indices.data(), index_count, sizeof(unsigned),
                                  encoded.indices.data(), encoded.indices.size()) != 0) {
        fail("meshoptimizer cannot decode the mesh that it encoded");
    }
    return mesh;
}

template <typename T> void report(const char *what, const std::vector<T> &items) {
    printf("%zu %s, checksum %016" PRIx64 "\n", items.size(), what,
           checksum(CHECKSUM_START, items.data(), items.size() * sizeof(T)));
}

} // namespace

int main() {
    std::vector<Vertex> corners = read_corners();

    bench_start();
    Mesh mesh = weld(corners);
    reorder(mesh);
    Indices coarse = simplify(mesh);
    EncodedMesh encoded = encode(mesh);
    Mesh decoded = decode(encoded, mesh.vertices.size(), mesh.indices.size());
    bench_end();

    report("vertices", decoded.vertices);
    report("indices", decoded.indices);
    report("simplified indices", coarse);
    report("bytes of encoded vertices", encoded.vertices);
    report("bytes of encoded indices", encoded.indices);
    return EXIT_SUCCESS;
}
