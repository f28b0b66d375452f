// The loops of ../everyday/neighborhoods.rs, for everyday.cu.
#pragma once
#include "everyday_kernels.cuh"
#include "everyday_rows.cuh"

namespace neighborhoods {
// The grid of blocks of 32 by 8 threads that covers `width` by `height` by `depth` cells.
static dim3 compute_grid(int width, int height, int depth = 1) { return dim3((width + 31) / 32, (height + 7) / 8, depth); }

__global__ void compute_census(const uint8_t *__restrict__ images, int width, int height, unsigned *__restrict__ census) {
  int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y, camera = blockIdx.z;
  if (x >= width || y >= height) return;
  uint8_t center = images[(camera * height + y) * width + x];
  unsigned signature = 0;
  for (int offset_y = -2; offset_y <= 2; offset_y++)
    for (int offset_x = -2; offset_x <= 2; offset_x++) {
      int row = min(max(y + offset_y, 0), height - 1), column = min(max(x + offset_x, 0), width - 1);
      signature = (signature << 1) | (images[(camera * height + row) * width + column] < center);
    }
  census[(camera * height + y) * width + x] = signature;
}

__global__ void compute_disparities(const unsigned *__restrict__ census, int width, int height, int disparity_count, uint8_t *__restrict__ disparities) {
  int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
  if (x < 1 || y < 1 || x >= width - 1 || y >= height - 1) return;
  int best_cost = INT32_MAX, best_disparity = 0;
  for (int disparity = 0; disparity < min(disparity_count, x); disparity++) {
    int cost = 0;
    for (int offset_y = -1; offset_y <= 1; offset_y++)
      for (int offset_x = -1; offset_x <= 1; offset_x++) {
        int index = (y + offset_y) * width + x + offset_x;
        cost += __popc(census[index] ^ census[height * width + index - disparity]);
      }
    if (cost < best_cost) best_cost = cost, best_disparity = disparity;
  }
  disparities[y * width + x] = best_disparity;
}

static void time_stereo_matching() {
  constexpr int width = 1920, height = 1080, disparity_count = 64, count = width * height;
  vector<uint8_t> images(2 * count);
  for (int index = 0; index < 2 * count; index++) {
    const int camera = index / count, pixel = index % count;
    images[index] = uint8_t(hash_index(pixel + camera * (pixel / width * disparity_count / height)));
  }
  uint8_t *device_images = upload(images), *device_disparities = allocate_zeroed<uint8_t>(count);
  u32 *device_census = allocate_zeroed<u32>(2 * count);
  time_row<u32>("stereo_matching", count, [&] {
    compute_census<<<compute_grid(width, height, 2), dim3(32, 8)>>>(device_images, width, height, device_census);
    compute_disparities<<<compute_grid(width, height), dim3(32, 8)>>>(device_census, width, height, disparity_count, device_disparities);
  }, [&](u64) {
    const auto census = download(device_census, 2 * count);
    const auto disparities = download(device_disparities, count);
    auto compute_signature = [&](int index) {
      const int camera = index / count, y = index % count / width, x = index % width;
      u32 signature = 0;
      for (int k = 0; k < 25; k++) {
        const int row = std::clamp(y + k / 5 - 2, 0, height - 1), column = std::clamp(x + k % 5 - 2, 0, width - 1);
        signature = (signature << 1) | (images[camera * count + row * width + column] < images[index]);
      }
      return signature;
    };
    auto find_disparity = [&](int y, int x) {
      if (y < 1 || x < 1 || y >= height - 1 || x >= width - 1) return 0;
      int best_cost = INT32_MAX, best_disparity = 0;
      for (int disparity = 0; disparity < disparity_count && disparity < x; disparity++) {
        int cost = 0;
        for (int k = 0; k < 9; k++) {
          const int i = (y + k / 3 - 1) * width + x + k % 3 - 1;
          cost += __builtin_popcount(census[i] ^ census[count + i - disparity]);
        }
        if (cost < best_cost) best_cost = cost, best_disparity = disparity;
      }
      return best_disparity;
    };
    return check_samples(2 * count, [&](u64 i) { return census[i] == compute_signature(i); }) &&
           check_samples(count, [&](u64 i) { return disparities[i] == find_disparity(i / width, i % width); });
  });
}

__host__ __device__ inline uint32_t hash_site(uint32_t seed, uint32_t site) {
  uint32_t state = site + seed * 0x9e3779b9u;
  state = (state ^ (state >> 16)) * 0x7feb352du;
  state = (state ^ (state >> 15)) * 0x846ca68bu;
  return state ^ (state >> 16);
}

__global__ void update_sublattice(int8_t *spins, int side, int parity, float beta, uint32_t seed) {
  int half_x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y, z = blockIdx.z;
  if (half_x >= side / 2 || y >= side) return;
  int x = 2 * half_x + (y + z + parity) % 2, site = (z * side + y) * side + x;
  int field = spins[(z * side + y) * side + (x + 1) % side] + spins[(z * side + y) * side + (x + side - 1) % side]
        + spins[(z * side + (y + 1) % side) * side + x] + spins[(z * side + (y + side - 1) % side) * side + x]
        + spins[((z + 1) % side * side + y) * side + x] + spins[((z + side - 1) % side * side + y) * side + x];
  int spin = spins[site];
  float uniform = (hash_site(seed, site) >> 8) / 16777216.0f;
  if (uniform < expf(-beta * float(2 * spin * field))) spins[site] = -spin;
}

// Whether `after` is the result of one sweep of `before` with `beta` and `seed`.
static bool check_sweep(const vector<int8_t> &before, const vector<int8_t> &after, int side, f32 beta, u32 seed) {
  return all_indices(before.size(), [&](u64 site) {
    const int z = site / (side * side), y = site / side % side, x = site % side;
    // Sites of parity 1 read neighbors that the sweep has already updated.
    const auto &spins = (x + y + z) % 2 == 0 ? before : after;
    auto get_spin = [&](int z, int y, int x) { return spins[(z % side * side + y % side) * side + x % side]; };
    auto sum_neighbors = [&](int offset) { return get_spin(z + offset, y, x) + get_spin(z, y + offset, x) + get_spin(z, y, x + offset); };
    const int field = sum_neighbors(1) + sum_neighbors(side - 1);
    const f32 probability = std::exp(-beta * f32(2 * before[site] * field)), uniform = (hash_site(seed, site) >> 8) / 16777216.0f;
    // The margin of 1e-6 covers the rounding difference between the host's and the device's `exp`.
    return (after[site] == -before[site] && uniform < probability + 1e-6f) || (after[site] == before[site] && uniform >= probability - 1e-6f);
  });
}

static void time_ising_3d() {
  constexpr int side = 240, count = side * side * side;
  constexpr f32 beta = 0.2f;
  vector<int8_t> initial_spins(count);
  for (int site = 0; site < count; site++) initial_spins[site] = generate_uniform(site) < 0.5f ? 1 : -1;
  int8_t *spins = upload(initial_spins);
  u32 seed = 2;
  auto sweep_lattice = [&] {
    for (int parity = 0; parity < 2; parity++)
      update_sublattice<<<compute_grid(side / 2, side, side), dim3(32, 8)>>>(spins, side, parity, beta, seed);
  };
  time_row<u32>("ising_3d", count, [&] { sweep_lattice(), seed++; }, [&](u64) {
    // Replaying every timed sweep on the host is too slow, so this checks one additional sweep.
    const auto before = download(spins, count);
    sweep_lattice();
    return check_sweep(before, download(spins, count), side, beta, seed);
  });
}

__global__ void route_runoff(const float *__restrict__ elevations, const float *__restrict__ runoff, int height, int width, float *__restrict__ inflow) {
  constexpr int DY[8] = {-1, -1, -1, 0, 0, 1, 1, 1}, DX[8] = {-1, 0, 1, -1, 1, -1, 0, 1};
  int column = THREAD_INDEX, row = blockIdx.y * blockDim.y + threadIdx.y;
  if (row >= height || column >= width) return;
  int cell = row * width + column;
  float weights[8] = {}, total = 0;
#pragma unroll
  for (int k = 0; k < 8; k++) {
    int y = row + DY[k], x = column + DX[k];
    if (y < 0 || y >= height || x < 0 || x >= width) continue;
    float distance = DX[k] != 0 && DY[k] != 0 ? 1.41421356f : 1.0f;
    float slope = (elevations[cell] - elevations[y * width + x]) / distance;
    if (slope > 0) weights[k] = powf(slope, 1.1f);
    total += weights[k];
  }
  if (total == 0) {
    atomicAdd(&inflow[cell], runoff[cell]);
    return;
  }
#pragma unroll
  for (int k = 0; k < 8; k++)
    if (weights[k] > 0) atomicAdd(&inflow[(row + DY[k]) * width + column + DX[k]], runoff[cell] * weights[k] / total);
}

static f32 generate_elevation(u64 cell) { return 100 + 20 * generate_uniform(2 * cell); }
static f32 generate_runoff(u64 cell) { return 5 * generate_uniform(2 * cell + 1); }

// The inflow of `cell`, gathered from its neighbors.
static f32 compute_inflow(int height, int width, int cell) {
  auto sum_neighbors = [&](int center, auto compute_term) {
    return sum_terms(9, [&](int k) -> f64 {
      const int dy = k / 3 - 1, dx = k % 3 - 1, y = center / width + dy, x = center % width + dx;
      if (k == 4 || y < 0 || y >= height || x < 0 || x >= width) return 0;
      return compute_term(y * width + x, std::sqrt(f32(dy * dy + dx * dx)));
    });
  };
  auto compute_weight = [](int source, int target, f32 distance) {
    return std::pow(std::max((generate_elevation(source) - generate_elevation(target)) / distance, 0.0f), 1.1f);
  };
  auto sum_weights = [&](int source) {
    return sum_neighbors(source, [&](int target, f32 distance) { return compute_weight(source, target, distance); });
  };
  return (sum_weights(cell) == 0 ? generate_runoff(cell) : 0) + sum_neighbors(cell, [&](int source, f32 distance) {
    const f32 weight = compute_weight(source, cell, distance);
    return weight > 0 ? generate_runoff(source) * weight / sum_weights(source) : 0;
  });
}

static void time_flow_routing() {
  constexpr int height = 3601, width = 3601, count = height * width;
  vector<f32> elevations(count), runoff(count);
  for (int cell = 0; cell < count; cell++) elevations[cell] = generate_elevation(cell), runoff[cell] = generate_runoff(cell);
  f32 *device_elevations = upload(elevations), *device_runoff = upload(runoff);
  time_outputs("flow_routing", count, [&] {
    CHECK(cudaMemsetAsync(y, 0, count * sizeof(f32)));
    route_runoff<<<compute_grid(width, height), dim3(32, 8)>>>(device_elevations, device_runoff, height, width, y);
  }, [&](u64 cell) { return compute_inflow(height, width, cell); });
}
} // namespace neighborhoods
