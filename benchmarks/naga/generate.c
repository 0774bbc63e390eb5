// Writes a WGSL fragment shader of `size` functions, each of which may call the earlier ones.
#include <stdio.h>

#include "generator.h"

static const char *const VARIABLES[] = {"colour", "normal", "scene.light", "scene.tints[2]"};

// Of the type vec3f.
static void print_expression(uint32_t function, uint32_t depth) {
    static const char *const joins[][3] = {
        {"(", " + ", ")"},       {"(", " * ", ")"},          {"(", " - ", ").zxy"},
        {"max(", ", ", ")"},     {"cross(", ", ", ")"},      {"mix(", ", ", ", 0.25)"},
        {"reflect(", ", ", ")"}, {"vec3f(dot(", ", ", "))"}, {"(scene.turn * ", " / ", ")"},
    };
    if (depth == 0 || random_below(5) == 0) {
        fputs(PICK(VARIABLES), stdout);
    } else if (function > 0 && random_below(10) == 0) {
        printf("shade%u(", random_below(function));
        print_expression(function, depth - 1);
        fputs(", normal)", stdout);
    } else {
        const char *const *join = PICK(joins);
        for (int side = 0; side < 2; side++) {
            fputs(join[side], stdout);
            print_expression(function, depth - 1);
        }
        fputs(join[2], stdout);
    }
}

static void print_statement(uint32_t function, uint32_t depth) {
    uint32_t kind = depth == 0 ? 2 : random_below(5);
    if (kind == 0) {
        printf("for (var i = 0; i < %u; i++) {\n", 2 + random_below(6));
    } else if (kind == 1) {
        printf("if colour.g > 0.%u {\n", random_below(100));
    } else {
        fputs("colour += ", stdout);
        print_expression(function, 3);
        puts(";");
        return;
    }
    print_statement(function, depth - 1);
    print_statement(function, depth - 1);
    puts("}");
}

void generate(uint32_t size) {
    puts("struct Scene { turn: mat3x3f, light: vec3f, tints: array<vec3f, 4> }");
    puts("@group(0) @binding(0) var<uniform> scene: Scene;");
    for (uint32_t function = 0; function < size; function++) {
        printf("fn shade%u(base: vec3f, normal: vec3f) -> vec3f {\nvar colour = base;\n", function);
        for (uint32_t left = 2 + random_below(4); left > 0; left--) {
            print_statement(function, 2);
        }
        puts("return colour;\n}");
    }
    puts("@fragment fn main(@location(0) normal: vec3f) -> @location(0) vec4f {");
    puts("var colour = scene.light;");
    for (uint32_t function = 0; function < size; function++) {
        printf("colour = shade%u(colour, normal);\n", function);
    }
    puts("return vec4f(colour, 1.0);\n}");
}
