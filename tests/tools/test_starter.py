"""`inspect` on awkward shaders, and the batches that it writes for them."""

import json

from cli_case import NO_DEVICE, CliCase, glsl
from test_schema import VALIDATOR

BUFFERS = glsl(
    """#extension GL_EXT_buffer_reference : require
    #include "scale.glsl"
    layout(constant_id = 3) const int N = 2;
    layout(constant_id = 4) const bool ON = false;
    struct Item { vec3 place; uint tag; };
    layout(buffer_reference) buffer Node { float value; };
    layout(binding = 0) buffer A { T data[]; } parts[2];
    layout(binding = 1) buffer Unused { float unused[]; };
    layout(binding = 2) uniform U { mat3 m; bool flag; Node q; Item items[N]; } u;
    layout(set = 1, binding = 0) buffer Mixed { uint count; Item comment[]; };
    layout(binding = 3) uniform Large { vec4 table[500]; };
    layout(push_constant) uniform P { layout(offset = 16) Node p[2]; ivec2 size; };""",
    """if (ON) parts[1].data[i] = parts[0].data[i] * SCALE * N + u.items[N - 1].tag + p[1].value
        + u.q.value + comment[i].tag + table[499].w + size.y;""",
    threads=2,
)
IMAGES = glsl(
    """layout(binding = 0, rgba16f) writeonly uniform image3D volume;
    layout(binding = 1) uniform usampler2DArray stack[2];
    layout(binding = 2) uniform samplerCube sky;
    layout(binding = 3) uniform texture1D line;
    layout(binding = 4) uniform sampler plain;
    layout(binding = 5) uniform isamplerBuffer table;
    layout(binding = 6, r32ui) uniform uimageBuffer counts;""",
    """imageStore(volume, ivec3(0), texelFetch(stack[1], ivec3(0), 0) + texelFetch(table, 0).x
        + textureLod(sky, vec3(1), 0) + textureLod(sampler1D(line, plain), 0.5, 0));
    imageAtomicAdd(counts, 0, 1u);""",
)


class Starter(CliCase):
    def run_starter(self, *words):
        batch = json.loads(self.cli("inspect", *words, "--batch", env=NO_DEVICE).stdout)
        VALIDATOR.validate(batch)
        result = self.cli("run", self.write("elsewhere/start.json", batch), "--json")
        self.assertNotIn("warning", result.stderr)
        return {each["name"]: each["data"] for each in json.loads(result.stdout)["prints"]}

    def test_it_carries_defines_includes_and_constants(self):
        self.write("headers/scale.glsl", "#define SCALE 10\n")
        self.write("a b.comp", BUFFERS)
        options = ["--define=T=float", "--include=headers", "--constant=N=3", "--constant=4=true"]
        self.assertEqual(self.run_starter("a b.comp", *options)["parts[1]"], [34, 34])
        result = self.cli("inspect", "a b.comp", *options[:2], "--constant=N=0.5", code=2)
        self.assert_mentions(result.stderr, "--constant N", "does not fit i32")

    def test_it_gives_every_kind_of_image_what_it_needs(self):
        self.write("a.comp", IMAGES)
        printed = self.run_starter("a.comp")
        self.assertEqual((printed["volume"][0][0][0], printed["counts"]), ([4] * 4, [2]))

    def test_an_array_of_descriptors_gets_the_length_that_was_asked_for(self):
        declarations = """#extension GL_EXT_nonuniform_qualifier : require
            layout(binding = 0) buffer B { float x; } b[];"""
        self.write("a.comp", glsl(declarations, "b[gl_NumWorkGroups.x].x += 2;"))
        batch = self.cli("inspect", "a.comp", "--descriptor-count=2", "--batch").stdout
        self.assertEqual(json.loads(batch)["steps"][0]["args"], {"b": ["b[0]", "b[1]"]})
        self.cli("check", "-", input=batch, env=NO_DEVICE)  # not every device has the feature

    def test_a_shader_with_no_resources_has_one_too(self):
        self.assertEqual(self.run_starter(self.write("a.comp", glsl("", ""))), {})

    def test_inspect_shows_what_a_shader_declares_of_its_images(self):
        self.write("a.comp", IMAGES)
        text = self.cli("inspect", "a.comp").stdout
        self.assert_mentions(text, "3-D, rgba16f, write", "x 2, 2-D layered, any u32 format")
        stack = json.loads(self.cli("inspect", "a.comp", "--json").stdout)["bindings"][1]
        wanted = {"dimensions": "2-D", "layered": True, "format": None, "component": "u32"}
        self.assertEqual({key: stack[key] for key in wanted}, wanted)
