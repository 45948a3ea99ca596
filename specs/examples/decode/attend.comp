// Attention for the newest token, with one workgroup for each head. It rotates the query and the
// key by the token's position (RoPE), adds the key and the value to the cache, and averages the
// cache's values by the softmax of the query's products with the keys.
//
// A chunk is eight of a head's elements, and each thread keeps to one chunk. A team has a thread
// for each chunk. The teams take turns at the positions, four at a time.
#version 450
#extension GL_EXT_control_flow_attributes : require
layout(local_size_x = 256) in;
layout(constant_id = 0) const uint HEAD_SIZE = 64;
layout(constant_id = 1) const uint HEADS = 1;
layout(constant_id = 2) const uint KV_HEADS = 1; // several heads may share their keys and values
layout(constant_id = 3) const uint CONTEXT = 1;
const uint THREADS = 256, CHUNKS = HEAD_SIZE / 8, TEAMS = THREADS / CHUNKS;

// A mat2x4 is a chunk of f32, and a uvec4 is a chunk of f16.
layout(binding = 0) readonly buffer State { uint token, token_count; };
layout(binding = 1) readonly buffer Rotations { mat2x4 rotations[]; }; // [CONTEXT][CHUNKS]
layout(binding = 2) readonly buffer Projections { mat2x4 qkv[]; };     // queries, keys, then values
layout(binding = 3) buffer Keys { uvec4 keys[]; };                     // [KV_HEADS][CONTEXT][CHUNKS]
layout(binding = 4) buffer Values { uvec4 values[]; };
layout(binding = 5) writeonly buffer Result { float result[]; };

shared vec4 partial_scores[THREADS];
shared mat2x4 team_sums[THREADS];
shared float team_tops[TEAMS], team_totals[TEAMS];

uvec4 narrow(mat2x4 v)
{
    return uvec4(packHalf2x16(v[0].xy), packHalf2x16(v[0].zw), packHalf2x16(v[1].xy),
                 packHalf2x16(v[1].zw));
}

mat2x4 widen(uvec4 v)
{
    return mat2x4(unpackHalf2x16(v.x), unpackHalf2x16(v.y), unpackHalf2x16(v.z),
                  unpackHalf2x16(v.w));
}

// Turns each pair of elements by the angle whose cosine and sine are that pair of `turns`.
mat2x4 rotated(mat2x4 v, mat2x4 turns)
{
    [[unroll]] for (int i = 0; i < 2; i++)
        v[i] = v[i] * turns[i].xxzz + v[i].yxwz * turns[i].yyww * vec4(-1, 1, -1, 1);
    return v;
}

void main()
{
    uint thread = gl_LocalInvocationID.x, team = thread / CHUNKS, chunk = thread % CHUNKS;
    uint head = gl_WorkGroupID.x, kv_head = head / (HEADS / KV_HEADS), position = token_count - 1;
    uint cached = kv_head * CONTEXT * CHUNKS + chunk;
    mat2x4 turns = rotations[position * CHUNKS + chunk];
    mat2x4 query = rotated(qkv[head * CHUNKS + chunk], turns) / sqrt(float(HEAD_SIZE));
    uvec4 new_key = narrow(rotated(qkv[(HEADS + kv_head) * CHUNKS + chunk], turns));
    uvec4 new_value = narrow(qkv[(HEADS + KV_HEADS + kv_head) * CHUNKS + chunk]);

    // The softmax is kept relative to the team's highest score so far, so no weight overflows.
    float top = -1e30, total = 0;
    mat2x4 sum = mat2x4(0);
    for (uint start = 0; start <= position; start += 4 * TEAMS) {
        uvec4 pasts = start + 4 * team + uvec4(0, 1, 2, 3), key[4], value[4];
        [[unroll]] for (int i = 0; i < 4; i++) {
            uint at = cached + min(pasts[i], max(position, 1) - 1) * CHUNKS;
            key[i] = keys[at];
            value[i] = values[at];
        }
        barrier(); // the last round's partial scores have been read
        [[unroll]] for (int i = 0; i < 4; i++) {
            mat2x4 k = widen(pasts[i] < position ? key[i] : new_key);
            partial_scores[thread][i] = dot(k[0], query[0]) + dot(k[1], query[1]);
        }
        barrier();
        vec4 scores = vec4(0);
        for (uint i = 0; i < CHUNKS; i++)
            scores += partial_scores[team * CHUNKS + i];

        // A position past the newest has repeated the newest one's score, and gets no weight.
        float new_top = max(top, max(max(scores.x, scores.y), max(scores.z, scores.w)));
        vec4 weights = exp(scores - new_top) * vec4(lessThanEqual(pasts, uvec4(position)));
        total = total * exp(top - new_top) + dot(weights, vec4(1));
        sum *= exp(top - new_top);
        [[unroll]] for (int i = 0; i < 4; i++)
            sum += weights[i] * widen(pasts[i] < position ? value[i] : new_value);
        top = new_top;
    }
    team_sums[thread] = sum;
    if (chunk == 0) {
        team_tops[team] = top;
        team_totals[team] = total;
    }
    barrier();

    // The heads that share this key have each computed it, and one of them stores it.
    if (head % (HEADS / KV_HEADS) == 0 && team == 0) {
        keys[cached + position * CHUNKS] = new_key;
        values[cached + position * CHUNKS] = new_value;
    }
    if (thread < HEAD_SIZE) {
        for (uint i = 0; i < TEAMS; i++)
            top = max(top, team_tops[i]);
        vec2 merged = vec2(0); // the sum for this thread's element, and the sum of the weights
        for (uint i = 0; i < TEAMS; i++) {
            float part = team_sums[i * CHUNKS + thread / 8][thread / 4 % 2][thread % 4];
            merged += exp(team_tops[i] - top) * vec2(part, team_totals[i]);
        }
        result[head * HEAD_SIZE + thread] = merged.x / merged.y;
    }
}
