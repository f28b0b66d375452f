// The loops of ../everyday/traversals.rs, for everyday.cu.
#pragma once
#include "everyday_kernels.cuh"
#include "everyday_rows.cuh"

namespace traversals {
constexpr int BLOCK_SIZE = 256;
constexpr float PI = 3.14159265f, REGULARIZATION = 1e-5f;

struct Segment { float3 start, end; float circulation; };
__host__ __device__ inline float3 subtract_vectors(float3 a, float3 b) { return {a.x - b.x, a.y - b.y, a.z - b.z}; }
__host__ __device__ inline float compute_dot(float3 a, float3 b) { return a.x * b.x + a.y * b.y + a.z * b.z; }

// Tiles the segments through shared memory, as is usual for an all-pairs kernel.
__global__ void compute_velocities(const float3 *__restrict__ points, const Segment *__restrict__ segments, int point_count, int segment_count,
                                   float regularization, float3 *__restrict__ velocities) {
  __shared__ Segment tile[BLOCK_SIZE];
  int i = THREAD_INDEX;
  float3 point = points[min(i, point_count - 1)], velocity = {0, 0, 0};
  for (int first = 0; first < segment_count; first += BLOCK_SIZE) {
    int tile_length = min(BLOCK_SIZE, segment_count - first);
    if (threadIdx.x < tile_length) tile[threadIdx.x] = segments[first + threadIdx.x];
    __syncthreads();
    for (int j = 0; j < tile_length; j++) {
      float3 r1 = subtract_vectors(point, tile[j].start), r2 = subtract_vectors(point, tile[j].end);
      float length1 = sqrtf(compute_dot(r1, r1)), length2 = sqrtf(compute_dot(r2, r2)), product = length1 * length2;
      float factor = tile[j].circulation * (length1 + length2) / (product * (product + compute_dot(r1, r2)) + regularization);
      velocity.x += factor * (r1.y * r2.z - r1.z * r2.y);
      velocity.y += factor * (r1.z * r2.x - r1.x * r2.z);
      velocity.z += factor * (r1.x * r2.y - r1.y * r2.x);
    }
    __syncthreads();
  }
  if (i < point_count) velocities[i] = {velocity.x / (4 * PI), velocity.y / (4 * PI), velocity.z / (4 * PI)};
}

static float3 generate_vertex(int index) {
  const f64 angle = 0.1 * index;
  return {f32(std::cos(angle)), f32(std::sin(angle)), f32(0.01 * angle - 1)};
}

static void time_vortex_wake() {
  constexpr int count = 131072, segment_count = 2048;
  vector<float3> points;
  vector<Segment> segments;
  for (int i = 0; i < count; i++)
    points.push_back({4 * generate_uniform(4 * i) - 2, 4 * generate_uniform(4 * i + 1) - 2, 4 * generate_uniform(4 * i + 2) - 2});
  for (int i = 0; i < segment_count; i++) segments.push_back({generate_vertex(i), generate_vertex(i + 1), 0.5f + generate_uniform(4 * i + 3)});
  float3 *device_points = upload(points), *velocities = allocate_zeroed<float3>(count);
  Segment *device_segments = upload(segments);
  time_row<f32>("vortex_wake", count, [&] {
    compute_velocities<<<count_blocks(count), BLOCK_SIZE>>>(device_points, device_segments, count, segment_count, REGULARIZATION, velocities);
  }, [&](u64) {
    const auto actual = download(velocities, count);
    return check_samples(count, [&](u64 i) {
      f32 errors[3] = {actual[i].x, actual[i].y, actual[i].z}, magnitude = 0;
      for (const Segment &segment : segments) {
        const float3 r1 = subtract_vectors(points[i], segment.start), r2 = subtract_vectors(points[i], segment.end);
        const f32 length1 = std::sqrt(compute_dot(r1, r1)), length2 = std::sqrt(compute_dot(r2, r2));
        const f32 denominator = length1 * length2 * (length1 * length2 + compute_dot(r1, r2)) + REGULARIZATION;
        const f32 factor = segment.circulation * (length1 + length2) / denominator / (4 * PI);
        const f32 normal[3] = {r1.y * r2.z - r1.z * r2.y, r1.z * r2.x - r1.x * r2.z, r1.x * r2.y - r1.y * r2.x};
        for (int axis = 0; axis < 3; axis++) errors[axis] -= factor * normal[axis], magnitude += std::abs(factor * normal[axis]);
      }
      return std::all_of(errors, errors + 3, [&](f32 error) { return std::abs(error) <= 1e-4f * magnitude; });
    });
  });
}

__global__ void compute_signatures(const int *__restrict__ offsets, const uint32_t *__restrict__ tokens, const uint64_t *__restrict__ multipliers,
                                   const uint64_t *__restrict__ increments, int document_count, int hash_count, uint32_t *__restrict__ signatures) {
  int i = THREAD_INDEX;
  if (i >= document_count * hash_count) return;
  int document = i / hash_count, hash = i % hash_count, end = offsets[document + 1];
  uint64_t multiplier = multipliers[hash], increment = increments[hash];
  uint32_t minimum = UINT32_MAX;
  for (int j = offsets[document]; j < end - 1; j++) {
    uint32_t shingle = tokens[j] * 65599u + tokens[j + 1];
    minimum = min(minimum, uint32_t((multiplier * shingle + increment) >> 32));
  }
  signatures[i] = minimum;
}

static void time_minhash() {
  constexpr int document_count = 40000, hash_count = 128, count = document_count * hash_count;
  vector<int> offsets{0};
  vector<uint32_t> tokens;
  vector<uint64_t> multipliers, increments;
  for (int document = 0; document < document_count; document++) offsets.push_back(offsets.back() + 20 + hash_index(document) % 400);
  for (int index = 0; index < offsets.back(); index++) tokens.push_back(hash_index(index) % 50000);
  const auto generate_coefficient = [](int word) { return uint64_t(hash_index(word)) << 32 | hash_index(word + 1) | 1; };
  for (int hash = 0; hash < hash_count; hash++)
    multipliers.push_back(generate_coefficient(4 * hash)), increments.push_back(generate_coefficient(4 * hash + 2));
  int *device_offsets = upload(offsets);
  uint32_t *device_tokens = upload(tokens), *signatures = allocate_zeroed<uint32_t>(count);
  uint64_t *device_multipliers = upload(multipliers), *device_increments = upload(increments);
  time_row<u32>("minhash", count, [&] {
    compute_signatures<<<count_blocks(count), BLOCK_SIZE>>>(device_offsets, device_tokens, device_multipliers, device_increments,
                                                            document_count, hash_count, signatures);
  }, [&](u64) {
    const auto actual = download(signatures, count);
    return check_samples(count, [&](u64 index) {
      const int document = index / hash_count, hash = index % hash_count;
      uint64_t minimum = UINT64_MAX;
      for (int j = offsets[document]; j + 1 < offsets[document + 1]; j++)
        minimum = std::min(minimum, multipliers[hash] * (tokens[j] * 65599u + tokens[j + 1]) + increments[hash]);
      return actual[index] == minimum >> 32;
    });
  });
}
} // namespace traversals
