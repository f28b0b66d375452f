// The loops of ../everyday/all_pairs.rs, for everyday.cu.
#pragma once
#include "everyday_kernels.cuh"
#include "everyday_rows.cuh"

namespace all_pairs {
constexpr int BLOCK_SIZE = 256, WARP_COUNT = BLOCK_SIZE / 32;

static f64 generate_coordinate(u64 point, int axis) { return generate_uniform(4 * point + axis); }

__global__ void fill_ones(int n, double *values) {
  int i = THREAD_INDEX;
  if (i < n) values[i] = 1;
}

// A warp sums a row.
__global__ void scale_rows(int n, double mass, const double *__restrict__ gibbs, const double *__restrict__ column_scales,
                           double *__restrict__ row_scales) {
  int i = THREAD_INDEX / 32, lane = threadIdx.x % 32;
  if (i >= n) return;
  double sum = 0;
  for (int j = lane; j < n; j += 32) sum += gibbs[i * n + j] * column_scales[j];
  sum = reduce_warp(sum, Add());
  if (lane == 0) row_scales[i] = mass / sum;
}

// A block of 32 by 32 threads sums 32 columns.
__global__ void scale_columns(int n, double mass, const double *__restrict__ gibbs, const double *__restrict__ row_scales,
                              double *__restrict__ column_scales, double *error) {
  __shared__ double partial_sums[32][32];
  int j = blockIdx.x * 32 + threadIdx.x;
  double sum = 0;
  if (j < n)
    for (int i = threadIdx.y; i < n; i += 32) sum += gibbs[i * n + j] * row_scales[i];
  partial_sums[threadIdx.y][threadIdx.x] = sum;
  __syncthreads();
  if (threadIdx.y != 0) return;
  for (int k = 1; k < 32; k++) sum += partial_sums[k][threadIdx.x];
  double deviation = 0;
  if (j < n) {
    deviation = fabs(sum * column_scales[j] - mass);
    column_scales[j] = mass / sum;
  }
  deviation = reduce_warp(deviation, Add());
  if (threadIdx.x == 0) atomicAdd(error, deviation);
}

static void time_sinkhorn() {
  constexpr int n = 1536;
  vector<f64> gibbs(n * n);
  for (int index = 0; index < n * n; index++) {
    const f64 dx = generate_coordinate(index / n, 0) - generate_coordinate(index % n, 1) - 0.2;
    const f64 dy = generate_coordinate(index / n, 2) - generate_coordinate(index % n, 3);
    gibbs[index] = std::exp(-(dx * dx + dy * dy) / 0.05);
  }
  f64 *device_gibbs = upload(gibbs), *row_scales = allocate_zeroed<f64>(n), *column_scales = allocate_zeroed<f64>(n);
  f64 *device_error = allocate_zeroed<f64>(1);
  time_row<f64>("sinkhorn", n, [&] {
    fill_ones<<<n / BLOCK_SIZE, BLOCK_SIZE>>>(n, column_scales);
    f64 error = INFINITY;
    for (int iteration = 0; iteration < 200 && error >= 1e-8; iteration++) {
      CHECK(cudaMemsetAsync(device_error, 0, sizeof(f64)));
      scale_rows<<<n / WARP_COUNT, BLOCK_SIZE>>>(n, 1.0 / n, device_gibbs, column_scales, row_scales);
      scale_columns<<<n / 32, dim3(32, 32)>>>(n, 1.0 / n, device_gibbs, row_scales, column_scales, device_error);
      CHECK(cudaMemcpy(&error, device_error, sizeof(f64), cudaMemcpyDeviceToHost));
    }
  }, [&](u64) {
    const auto rows = download(row_scales, n), columns = download(column_scales, n);
    auto get_mass = [&](u64 i, u64 j) { return rows[i] * gibbs[i * n + j] * columns[j] * n; };
    return all_indices(n, [&](u64 k) {
      return std::abs(sum_terms(n, [&](u64 j) { return get_mass(k, j); }) - 1) <= 1e-6 &&
             std::abs(sum_terms(n, [&](u64 i) { return get_mass(i, k); }) - 1) <= 1e-6;
    });
  });
}

constexpr int BIN_COUNT = 32;
struct Borehole { double x, y, grade; };
struct Histogram { double sums[BIN_COUNT]; unsigned counts[BIN_COUNT]; };

__host__ __device__ int compute_lag_bin(Borehole first, Borehole second) {
  double dx = first.x - second.x, dy = first.y - second.y;
  return int(sqrt(dx * dx + dy * dy) / 10.0);
}

// One block for each first borehole, with a shared histogram for each warp.
__global__ void accumulate_pairs(const Borehole *__restrict__ boreholes, Histogram *total) {
  __shared__ Histogram partials[WARP_COUNT];
  Histogram &partial = partials[threadIdx.x / 32];
  partial.sums[threadIdx.x % 32] = 0, partial.counts[threadIdx.x % 32] = 0;
  __syncthreads();
  Borehole first = boreholes[blockIdx.x];
  for (int j = threadIdx.x; j < blockIdx.x; j += BLOCK_SIZE) {
    Borehole second = boreholes[j];
    double difference = first.grade - second.grade;
    int bin = compute_lag_bin(first, second);
    if (bin < BIN_COUNT) {
      atomicAdd(&partial.sums[bin], difference * difference);
      atomicAdd(&partial.counts[bin], 1u);
    }
  }
  __syncthreads();
  if (threadIdx.x < BIN_COUNT) {
    double sum = 0;
    unsigned count = 0;
    for (int warp = 0; warp < WARP_COUNT; warp++) sum += partials[warp].sums[threadIdx.x], count += partials[warp].counts[threadIdx.x];
    atomicAdd(&total->sums[threadIdx.x], sum);
    atomicAdd(&total->counts[threadIdx.x], count);
  }
}

static void time_variogram() {
  constexpr int count = 12000;
  vector<Borehole> boreholes;
  for (int index = 0; index < count; index++) {
    const f64 x = 1000 * generate_coordinate(index, 0), y = 1000 * generate_coordinate(index, 1);
    boreholes.push_back({x, y, std::sin(0.01 * x) + std::cos(0.013 * y) + 2 + 0.5 * generate_coordinate(index, 2)});
  }
  Borehole *device_boreholes = upload(boreholes);
  Histogram *total = allocate_zeroed<Histogram>(1), actual;
  time_row<f64>("variogram", count, [&] {
    CHECK(cudaMemsetAsync(total, 0, sizeof(Histogram)));
    accumulate_pairs<<<count, BLOCK_SIZE>>>(device_boreholes, total);
    CHECK(cudaMemcpy(&actual, total, sizeof(Histogram), cudaMemcpyDeviceToHost));
  }, [&](u64) {
    Histogram expected{};
    for (int i = 0; i < count; i++)
      for (int j = 0; j < i; j++) {
        const f64 difference = boreholes[i].grade - boreholes[j].grade;
        const int bin = compute_lag_bin(boreholes[i], boreholes[j]);
        if (bin < BIN_COUNT) expected.sums[bin] += difference * difference, expected.counts[bin]++;
      }
    return all_indices(BIN_COUNT, [&](u64 bin) { return actual.counts[bin] == expected.counts[bin] && is_near(actual.sums[bin], expected.sums[bin]); });
  });
}
} // namespace all_pairs
