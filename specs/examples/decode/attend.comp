// Attention for the newest token, with one workgroup for each head. It rotates the query and the
// key by the token's position (RoPE), adds the key and the value to the cache, and averages the
// cache's values by the softmax of the query's products with the keys.
#version 450
#extension GL_EXT_control_flow_attributes : require
layout(local_size_x = 256) in;
layout(constant_id = 0) const uint HEAD_SIZE = 64;
layout(constant_id = 1) const uint HEADS = 1;
layout(constant_id = 2) const uint KV_HEADS = 1; // several heads may share their keys and values
layout(constant_id = 3) const uint CONTEXT = 1;

// A chunk is eight f16 numbers. The values are summed in slices, which take turns at the positions.
const uint THREADS = 256, CHUNKS = HEAD_SIZE / 8, SLICES = THREADS / CHUNKS;

layout(binding = 0) readonly buffer State { uint token, token_count; };
layout(binding = 1) readonly buffer Rotations { vec2 rotations[]; }; // [CONTEXT][HEAD_SIZE / 2]
layout(binding = 2) readonly buffer Projections { vec2 qkv[]; };     // queries, keys, then values
layout(binding = 3) buffer Keys { uvec4 keys[]; };                   // [KV_HEADS][CONTEXT][CHUNKS]
layout(binding = 4) buffer Values { uvec4 values[]; };
layout(binding = 5) writeonly buffer Result { float result[]; };

shared vec2 query[HEAD_SIZE / 2];
shared uint new_key[HEAD_SIZE / 2], new_value[HEAD_SIZE / 2];
shared float scores[CONTEXT], slice_tops[SLICES], slice_totals[SLICES];
shared vec2 slice_sums[THREADS * 4];

#define CHUNK_OF(pairs, i) uvec4(pairs[4 * i], pairs[4 * i + 1], pairs[4 * i + 2], pairs[4 * i + 3])

vec2 rotated(vec2 pair, vec2 turn)
{
    return vec2(pair.x * turn.x - pair.y * turn.y, pair.x * turn.y + pair.y * turn.x);
}

float score_of(uvec4 key, uint chunk)
{
    float sum = 0;
    [[unroll]] for (uint i = 0; i < 4; i++)
        sum += dot(unpackHalf2x16(key[i]), query[4 * chunk + i]);
    return sum;
}

void main()
{
    uint thread = gl_LocalInvocationID.x, head = gl_WorkGroupID.x, position = token_count - 1;
    uint kv_head = head / (HEADS / KV_HEADS), cached = kv_head * CONTEXT * CHUNKS;
    if (thread < HEAD_SIZE / 2) {
        vec2 turn = rotations[position * HEAD_SIZE / 2 + thread];
        vec2 key = qkv[(HEADS + kv_head) * HEAD_SIZE / 2 + thread];
        vec2 value = qkv[(HEADS + KV_HEADS + kv_head) * HEAD_SIZE / 2 + thread];
        query[thread] = rotated(qkv[head * HEAD_SIZE / 2 + thread], turn) / sqrt(float(HEAD_SIZE));
        new_key[thread] = packHalf2x16(rotated(key, turn));
        new_value[thread] = packHalf2x16(value);
    }
    barrier();

    // One head stores the new key and value. The others cannot wait for that, so all of them take
    // the newest position from shared memory.
    if (head % (HEADS / KV_HEADS) == 0 && thread < CHUNKS) {
        keys[cached + position * CHUNKS + thread] = CHUNK_OF(new_key, thread);
        values[cached + position * CHUNKS + thread] = CHUNK_OF(new_value, thread);
    }
    for (uint past = thread; past < position; past += THREADS) {
        float score = 0;
        [[unroll]] for (uint i = 0; i < CHUNKS; i++)
            score += score_of(keys[cached + past * CHUNKS + i], i);
        scores[past] = score;
    }
    if (thread == THREADS - 1) {
        float score = 0;
        [[unroll]] for (uint i = 0; i < CHUNKS; i++)
            score += score_of(CHUNK_OF(new_key, i), i);
        scores[position] = score;
    }
    barrier();

    // Each slice weighs its values against its own highest score, so that no weight overflows.
    uint slice = thread / CHUNKS, chunk = thread % CHUNKS;
    float top = scores[position], total = 0;
    for (uint past = slice; past < position; past += SLICES)
        top = max(top, scores[past]);
    vec2 sums[4] = {vec2(0), vec2(0), vec2(0), vec2(0)};
    for (uint past = slice; past <= position; past += SLICES) {
        uvec4 value = past < position ? values[cached + past * CHUNKS + chunk]
                                      : CHUNK_OF(new_value, chunk);
        float weight = exp(scores[past] - top);
        total += weight;
        [[unroll]] for (uint i = 0; i < 4; i++)
            sums[i] += weight * unpackHalf2x16(value[i]);
    }
    [[unroll]] for (uint i = 0; i < 4; i++)
        slice_sums[4 * thread + i] = sums[i];
    if (chunk == 0) {
        slice_tops[slice] = top;
        slice_totals[slice] = total;
    }
    barrier();

    if (thread < HEAD_SIZE) {
        for (uint i = 0; i < SLICES; i++)
            top = max(top, slice_tops[i]);
        vec2 merged = vec2(0); // this thread's sum, and the sum of the weights
        for (uint i = 0; i < SLICES; i++) {
            float sum = slice_sums[i * HEAD_SIZE / 2 + thread / 2][thread % 2];
            merged += exp(slice_tops[i] - top) * vec2(sum, slice_totals[i]);
        }
        result[head * HEAD_SIZE + thread] = merged.x / merged.y;
    }
}
