// The loops of ../everyday/long_reductions.rs, for everyday.cu.
#pragma once
#include "everyday_kernels.cuh"
#include "everyday_rows.cuh"

// Adds the block's sum of each element of values to totals, with one atomic operation for each element.
template <int COUNT> __device__ void accumulate_sums(const double (&values)[COUNT], double *totals) {
  __shared__ double partials[COUNT][32];
  int thread = threadIdx.y * blockDim.x + threadIdx.x, warp_count = blockDim.x * blockDim.y / 32;
#pragma unroll
  for (int k = 0; k < COUNT; k++) {
    double sum = reduce_warp(values[k], Add());
    if (thread % 32 == 0) partials[k][thread / 32] = sum;
  }
  __syncthreads();
  if (thread < COUNT) {
    double sum = 0;
    for (int warp = 0; warp < warp_count; warp++) sum += partials[thread][warp];
    atomicAdd(totals + thread, sum);
  }
}

namespace radiotherapy_dose {
constexpr int BLOCK_SIZE = 256, BLOCKS_PER_ORGAN = 128;

// blockIdx.y is the organ, whose blocks stride over its voxels.
__global__ void sum_powers(const unsigned *__restrict__ offsets, const unsigned *__restrict__ voxels, const float *__restrict__ exponents,
                           const float *__restrict__ dose, double *__restrict__ power_sums) {
  int organ = blockIdx.y, start = offsets[organ] + blockIdx.x * BLOCK_SIZE, end = offsets[organ + 1];
  if (start >= end) return;
  float exponent = exponents[organ];
  double sum[1] = {0};
  for (int entry = start + threadIdx.x; entry < end; entry += BLOCKS_PER_ORGAN * BLOCK_SIZE) sum[0] += powf(dose[voxels[entry]], exponent);
  accumulate_sums(sum, power_sums + organ);
}

__global__ void compute_gradient(const unsigned *__restrict__ offsets, const unsigned *__restrict__ voxels, const float *__restrict__ exponents,
                                 const float *__restrict__ dose, const double *__restrict__ power_sums, float *__restrict__ uniform_doses,
                                 float *__restrict__ gradient) {
  int organ = blockIdx.y, start = offsets[organ], end = offsets[organ + 1], entry = start + blockIdx.x * BLOCK_SIZE + threadIdx.x;
  if (entry >= end) return;
  float exponent = exponents[organ], uniform_dose = float(pow(power_sums[organ] / (end - start), 1.0 / exponent));
  if (entry == start) uniform_doses[organ] = uniform_dose;
  float factor = float(uniform_dose / power_sums[organ]);
  for (; entry < end; entry += BLOCKS_PER_ORGAN * BLOCK_SIZE) gradient[entry] = factor * powf(dose[voxels[entry]], exponent - 1.0f);
}

static void time_kernels() {
  constexpr int organ_count = 24, grid_size = 1 << 23;
  vector<f32> dose(grid_size), exponents;
  vector<u32> offsets{0}, voxels;
  for (int i = 0; i < grid_size; i++) dose[i] = 2 + 68 * generate_uniform(i);
  for (int organ = 0; organ < organ_count; organ++) {
    const f64 extent = generate_uniform(3 * organ);
    const int voxel_count = 200 + int(1.2e6 * extent * extent * extent), origin = f64(generate_uniform(3 * organ + 1)) * grid_size;
    for (int k = 0; k < voxel_count; k++) voxels.push_back((origin + k / 90 * 256 + k % 90) % grid_size);
    offsets.push_back(voxels.size()), exponents.push_back(1 + 9 * generate_uniform(3 * organ + 2));
  }
  u32 *device_offsets = upload(offsets), *device_voxels = upload(voxels);
  f32 *device_dose = upload(dose), *device_exponents = upload(exponents), *uniform_doses = allocate_zeroed<f32>(organ_count);
  f64 *power_sums = allocate_zeroed<f64>(organ_count);
  time_row<f32>("radiotherapy_dose", organ_count, [&] {
    const dim3 grid(BLOCKS_PER_ORGAN, organ_count);
    CHECK(cudaMemsetAsync(power_sums, 0, organ_count * sizeof(f64)));
    sum_powers<<<grid, BLOCK_SIZE>>>(device_offsets, device_voxels, device_exponents, device_dose, power_sums);
    compute_gradient<<<grid, BLOCK_SIZE>>>(device_offsets, device_voxels, device_exponents, device_dose, power_sums, uniform_doses, y);
  }, [&](u64) {
    const auto actual = download(uniform_doses, organ_count), gradient = download(y, voxels.size());
    return all_indices(organ_count, [&](u64 organ) {
      const u64 start = offsets[organ], count = offsets[organ + 1] - start;
      const f64 exponent = exponents[organ];
      const f64 expected = std::pow(sum_terms(count, [&](u64 k) { return std::pow(dose[voxels[start + k]], exponent); }) / count, 1 / exponent);
      bool is_correct = is_near(actual[organ], expected);
      for (u64 entry = start; entry < start + count; entry += 97)
        is_correct &= is_near(gradient[entry], std::pow(dose[voxels[entry]] / expected, exponent - 1) / count);
      return is_correct;
    });
  });
}
} // namespace radiotherapy_dose

namespace cytometry_mixture {
constexpr int POPULATION_COUNT = 4, SUM_COUNT = 5 * POPULATION_COUNT + 1, MAX_ITERATIONS = 200, BLOCK_SIZE = 256;
constexpr double TOLERANCE = 1e-7;

struct Population { double weight, mean_x, mean_y, precision_x, precision_y, amplitude; };
struct Mixture { Population populations[POPULATION_COUNT]; };

Population make_population(double weight, double mean_x, double mean_y, double variance_x, double variance_y) {
  return {weight, mean_x, mean_y, 1.0 / variance_x, 1.0 / variance_y, weight / (2.0 * M_PI * std::sqrt(variance_x * variance_y))};
}

// totals holds five moments for each population, and then the log-likelihood.
__global__ void accumulate_moments(int event_count, const float2 *__restrict__ events, Mixture mixture, double *__restrict__ totals) {
  double sums[SUM_COUNT] = {};
  for (int event = blockIdx.x * BLOCK_SIZE + threadIdx.x; event < event_count; event += gridDim.x * BLOCK_SIZE) {
    float2 channels = events[event];
    double x = channels.x, y = channels.y, densities[POPULATION_COUNT], total = 0;
#pragma unroll
    for (int k = 0; k < POPULATION_COUNT; k++) {
      const Population &population = mixture.populations[k];
      double dx = x - population.mean_x, dy = y - population.mean_y;
      densities[k] = population.amplitude * exp(-0.5 * (dx * dx * population.precision_x + dy * dy * population.precision_y));
      total += densities[k];
    }
    sums[SUM_COUNT - 1] += log(total);
#pragma unroll
    for (int k = 0; k < POPULATION_COUNT; k++) {
      double responsibility = densities[k] / total;
      sums[5 * k] += responsibility;
      sums[5 * k + 1] += responsibility * x;
      sums[5 * k + 2] += responsibility * y;
      sums[5 * k + 3] += responsibility * x * x;
      sums[5 * k + 4] += responsibility * y * y;
    }
  }
  accumulate_sums(sums, totals);
}

// Iterates to convergence. `sum_moments(mixture, iteration, sums)` computes the totals of `accumulate_moments`.
template <class F> Mixture fit_mixture(int event_count, F sum_moments) {
  Mixture mixture;
  for (int k = 0; k < POPULATION_COUNT; k++) mixture.populations[k] = make_population(0.25, 1.0 + 4.0 * (k % 2), 1.0 + 4.0 * (k / 2), 1.0, 1.0);
  double previous_likelihood = -INFINITY, sums[SUM_COUNT];
  for (int iteration = 0; iteration < MAX_ITERATIONS; iteration++) {
    sum_moments(mixture, iteration, sums);
    for (int k = 0; k < POPULATION_COUNT; k++) {
      const double *moments = sums + 5 * k;
      double mean_x = moments[1] / moments[0], mean_y = moments[2] / moments[0];
      mixture.populations[k] = make_population(moments[0] / event_count, mean_x, mean_y, moments[3] / moments[0] - mean_x * mean_x,
                                               moments[4] / moments[0] - mean_y * mean_y);
    }
    if (sums[SUM_COUNT - 1] - previous_likelihood < TOLERANCE * event_count) break;
    previous_likelihood = sums[SUM_COUNT - 1];
  }
  return mixture;
}

static float2 generate_event(int event) {
  const f32 selector = generate_uniform(9 * event);
  const int population = (selector >= 0.4f) + (selector >= 0.7f) + (selector >= 0.9f);
  const auto get_channel = [&](int channel) {
    const f64 noise = sum_terms(4, [&](u64 k) { return generate_uniform(9 * event + 4 * channel + k + 1); }) - 2;
    return f32(2 + 2 * ((population >> channel) & 1) + (1 + 0.1 * population) * noise);
  };
  return {get_channel(0), get_channel(1)};
}

static void time_kernels() {
  constexpr int event_count = 500000;
  int multiprocessor_count;
  CHECK(cudaDeviceGetAttribute(&multiprocessor_count, cudaDevAttrMultiProcessorCount, 0));
  vector<float2> events(event_count);
  for (int event = 0; event < event_count; event++) events[event] = generate_event(event);
  float2 *device_events = upload(events);
  f64 *totals = allocate_zeroed<f64>(MAX_ITERATIONS * SUM_COUNT);
  Mixture actual;
  time_row<f64>("cytometry_mixture", event_count, [&] {
    CHECK(cudaMemsetAsync(totals, 0, MAX_ITERATIONS * SUM_COUNT * sizeof(f64)));
    actual = fit_mixture(event_count, [&](const Mixture &mixture, int iteration, f64 *sums) {
      accumulate_moments<<<2 * multiprocessor_count, BLOCK_SIZE>>>(event_count, device_events, mixture, totals + iteration * SUM_COUNT);
      CHECK(cudaMemcpy(sums, totals + iteration * SUM_COUNT, SUM_COUNT * sizeof(f64), cudaMemcpyDeviceToHost));
    });
  }, [&](u64) {
    const Mixture expected = fit_mixture(event_count, [&](const Mixture &mixture, int, f64 *sums) {
      std::fill_n(sums, SUM_COUNT, 0.0);
      for (const float2 event : events) {
        const f64 terms[] = {1, event.x, event.y, f64(event.x) * event.x, f64(event.y) * event.y};
        f64 densities[POPULATION_COUNT], total = 0;
        for (int k = 0; k < POPULATION_COUNT; k++) {
          const Population &p = mixture.populations[k];
          const f64 dx = event.x - p.mean_x, dy = event.y - p.mean_y;
          total += densities[k] = p.amplitude * std::exp(-0.5 * (dx * dx * p.precision_x + dy * dy * p.precision_y));
        }
        for (int k = 0; k < SUM_COUNT - 1; k++) sums[k] += densities[k / 5] / total * terms[k % 5];
        sums[SUM_COUNT - 1] += std::log(total);
      }
    });
    return all_indices(POPULATION_COUNT, [&](u64 k) {
      const Population &a = actual.populations[k], &b = expected.populations[k];
      return std::abs(a.weight - b.weight) + std::hypot(a.mean_x - b.mean_x, a.mean_y - b.mean_y) +
                 std::hypot(a.precision_x - b.precision_x, a.precision_y - b.precision_y) <= 1e-6;
    });
  });
}
} // namespace cytometry_mixture
