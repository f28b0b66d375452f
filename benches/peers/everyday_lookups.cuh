// The loops of ../everyday/lookups.rs, for everyday.cu.
#pragma once
#include "everyday_rows.cuh"

struct ScanGeometry {
  int side, slice_count, detector_width, detector_height;
  float source_distance, focal_length;
};

__global__ void backproject_views(ScanGeometry g, int view_count, const float *__restrict__ cosines,
                                  const float *__restrict__ sines, const float *__restrict__ projections,
                                  float *__restrict__ volume) {
  int i = blockIdx.x * blockDim.x + threadIdx.x, j = blockIdx.y * blockDim.y + threadIdx.y, k = blockIdx.z;
  if (i >= g.side || j >= g.side) return;
  float x = i - 0.5f * (g.side - 1), y = j - 0.5f * (g.side - 1), z = k - 0.5f * (g.slice_count - 1);
  float u_max = g.detector_width - 1, v_max = g.detector_height - 1;
  float sum = 0;
  for (int view = 0; view < view_count; view++) {
    float c = cosines[view], s = sines[view];
    float inverse_depth = 1.0f / (g.source_distance - x * c - y * s);
    float u = g.focal_length * inverse_depth * (y * c - x * s) + 0.5f * u_max;
    float v = g.focal_length * inverse_depth * z + 0.5f * v_max;
    if (u >= 0 && u < u_max && v >= 0 && v < v_max) {
      int column = (int)u, row = (int)v;
      float du = u - column, dv = v - row;
      int index = (view * g.detector_height + row) * g.detector_width + column;
      float lower = (1 - du) * projections[index] + du * projections[index + 1];
      float upper = (1 - du) * projections[index + g.detector_width] + du * projections[index + g.detector_width + 1];
      float weight = g.source_distance * inverse_depth;
      sum += weight * weight * ((1 - dv) * lower + dv * upper);
    }
  }
  volume[(k * g.side + j) * g.side + i] = sum;
}

__device__ float sample_uniform(uint32_t seed, uint32_t index) {
  uint32_t x = index + seed * 0x9e3779b9u;
  x = (x ^ (x >> 16)) * 0x7feb352du;
  x = (x ^ (x >> 15)) * 0x846ca68bu;
  return float((x ^ (x >> 16)) >> 8) * (1.0f / 16777216.0f);
}

__global__ void update_sublattice(int side, int parity, float beta, uint32_t seed, int8_t *spins) {
  int pair = blockIdx.x * blockDim.x + threadIdx.x, row = blockIdx.y * blockDim.y + threadIdx.y;
  if (pair >= side / 2 || row >= side) return;
  int column = 2 * pair + ((row + parity) & 1);
  int up = row == 0 ? side - 1 : row - 1, down = row == side - 1 ? 0 : row + 1;
  int left = column == 0 ? side - 1 : column - 1, right = column == side - 1 ? 0 : column + 1;
  int site = row * side + column;
  int field = spins[up * side + column] + spins[down * side + column] + spins[row * side + left] + spins[row * side + right];
  int spin = spins[site], energy_change = 2 * spin * field;
  if (energy_change <= 0 || sample_uniform(seed, site) < expf(-beta * energy_change)) spins[site] = -spin;
}

// Each view is uniform, so a voxel that every view sees is a weighted sum of their values.
static void time_backprojection() {
  constexpr int side = 256, slice_count = 128, view_count = 48;
  const ScanGeometry geometry{side, slice_count, side * 3 / 2, slice_count * 3 / 2, 3.0f * side, 3.6f * side};
  const int pixel_count = geometry.detector_width * geometry.detector_height;
  vector<f32> cosines(view_count), sines(view_count), projections(view_count * pixel_count);
  for (int view = 0; view < view_count; view++) cosines[view] = std::cos(2 * M_PI * view / view_count), sines[view] = std::sin(2 * M_PI * view / view_count);
  for (u64 i = 0; i < projections.size(); i++) projections[i] = xs[i / pixel_count];
  f32 *device_cosines = upload(cosines), *device_sines = upload(sines), *device_projections = upload(projections);
  time_checked<f32>("backprojection", side * side * slice_count, [&] {
    backproject_views<<<dim3(side / 32, side / 8, slice_count), dim3(32, 8)>>>(geometry, view_count, device_cosines, device_sines, device_projections, y);
  }, [&](u64 index, f32 actual) {
    const f64 column = index % side - 0.5 * (side - 1), row = index / side % side - 0.5 * (side - 1), distance = geometry.source_distance;
    f64 sum = 0;
    for (int view = 0; view < view_count; view++) sum += xs[view] * std::pow(distance / (distance - column * cosines[view] - row * sines[view]), 2);
    return std::hypot(column, row) > 100 || is_near(actual, sum);
  });
}

// At a temperature near zero, one more sweep must flip exactly the spins whose flip costs no energy.
static void time_ising_sweep() {
  constexpr int side = 6000, count = side * side;
  vector<int8_t> initial_spins(count);
  for (int site = 0; site < count; site++) initial_spins[site] = hashes[site] % 2 * 2 - 1;
  int8_t *spins = upload(initial_spins);
  u32 seed = 0;
  const auto sweep_spins = [&](f32 beta) {
    seed++;
    for (int parity = 0; parity < 2; parity++)
      update_sublattice<<<dim3(count_blocks(side / 2, 64), side / 4), dim3(64, 4)>>>(side, parity, beta, seed, spins);
  };
  time_row<u8>("ising_sweep", count, [&] { sweep_spins(0.4f); }, [&](u64) {
    const auto before = download(spins, count);
    sweep_spins(1e3f);
    const auto after = download(spins, count);
    return all_indices(count, [&](u64 site) {
      const int row = site / side, column = site % side;
      const auto &neighbours = (row + column) % 2 ? after : before;
      const auto get_pair = [&](int step) { return neighbours[(row + step) % side * side + column] + neighbours[row * side + (column + step) % side]; };
      return (after[site] != before[site]) == (before[site] * (get_pair(1) + get_pair(side - 1)) <= 0);
    });
  });
}
