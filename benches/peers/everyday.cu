// Times and checks the CUDA baselines of ../everyday. See ../README.md.
#include "check.cuh"
#include "everyday_aggregations.cuh"
#include "everyday_all_pairs.cuh"
#include "everyday_applications.cuh"
#include "everyday_long_reductions.cuh"
#include "everyday_lookups.cuh"
#include "everyday_neighborhoods.cuh"
#include "everyday_recurrences.cuh"
#include "everyday_inputs.cuh"
#include "everyday_kernels.cuh"
#include "everyday_rows.cuh"
#include "everyday_traversals.cuh"
#include "solver_kernels.cuh"
#include <cub/cub.cuh>
#include <string>
#include <thrust/iterator/counting_iterator.h>
#include <thrust/iterator/transform_iterator.h>

constexpr int side = 8192, m = 2048, cube = 400, pair_count = 30000, rows = 1 << 20;

// Times `launch`, which counts into a zeroed `T` on the device, and the count's download.
template <class T, class Launch, class F> void time_count(const char *workload, u64 count, Launch launch, F count_at) {
  auto *total = allocate_zeroed<unsigned long long>(1);
  u64 actual = 0;
  time_row<T>(workload, count, [&] {
    CHECK(cudaMemsetAsync(total, 0, 8)), launch(total), CHECK(cudaMemcpy(&actual, total, 8, cudaMemcpyDeviceToHost));
  }, [&](u64) { return actual == host_reduce(count, u64(0), Add{}, count_at); });
}
// Times `launch`, which adds `count` inputs to their bins. With two parts, a bin also counts its inputs.
template <class Launch> void time_bins(const char *workload, u64 count, u64 bin_count, u64 part_count, Launch launch) {
  vector<f64> expected(bin_count * part_count);
  f64 *sums = upload(expected);
  time_row<f64>(workload, count, [&] { launch(sums); }, [&](u64 call_count) {
    for (u64 i = 0; i < count; i++)
      for (u64 part = 0; part < part_count; part++) expected[hashes[i] % bin_count * part_count + part] += part ? 1 : xs[i];
    const auto actual = download(sums, expected.size());
    return all_indices(actual.size(), [&](u64 k) { return is_near(actual[k], expected[k] * call_count); });
  });
}

static f64 compute_vector_product(u64 i) { return sum_terms(side, [&](u64 j) { return xs[i * side + j] * xs[j]; }); }
static f64 compute_matrix_product(u64 i) { return sum_terms(m, [&](u64 k) { return xs[i / m * m + k] * xs[(m + k) * m + i % m]; }); }

static void time_nests() {
  time_outputs("gemv_rows", side, [] { gemv_rows<<<side / 64, 64>>>(x, y, side); }, compute_vector_product);
  time_outputs("matmul_naive", m * m, [] { matmul_naive<<<dim3(m / 32, m / 8), dim3(32, 8)>>>(x, x + m * m, y, m); }, compute_matrix_product);
  time_outputs("blur_5x5", n, [] { blur<<<dim3(side / 32, side / 8), dim3(32, 8)>>>(x, y, side); }, [](u64 i) {
    auto clamp = [](int shifted) { return std::clamp(shifted - 2, 0, side - 1); };
    return 0.04 * sum_terms(25, [&](u64 k) { return xs[clamp(i / side + k / 5) * side + clamp(i % side + k % 5)]; });
  });
  constexpr int cell_count = cube * cube * cube;
  time_outputs("periodic_3d", cell_count, [] { periodic<<<count_blocks(cell_count), 256>>>(x, y, cube); }, [](u64 i) {
    f64 sum = 0;
    for (u64 stride : {1, cube, cube * cube})
      for (u64 shift : {1, cube - 1}) sum += xs[i - i / stride % cube * stride + (i / stride + shift) % cube * stride];
    return sum;
  });
  vector<Particle> initial(n / 4);
  for (int i = 0; i < n / 4; i++) initial[i] = {{xs[i], xs[i], xs[i]}, {0.5f, 0.5f, 0.5f}, 2};
  Particle *particles = upload(initial);
  time_row<f32>("struct_update", n / 4, [&] { update<<<count_blocks(n / 4), 256>>>(particles); }, [&](u64 call_count) {
    const auto actual = download(particles, n / 4);
    return check_samples(n / 4, [&](u64 i) {
      f32 at = xs[i], speed = 0.5f;
      for (u64 k = 0; k < call_count; k++) speed -= 0.02f * at, at += 0.01f * speed;
      return sum_terms(3, [&](u64 d) { return std::abs(actual[i].at[d] - at) < 1e-3 && std::abs(actual[i].speed[d] - speed) < 1e-3; }) == 3;
    });
  });
}

static void time_atomics() {
  time_count<u32>("atomic_counter", n, [](void *total) { counter<<<count_blocks(n), 256>>>(x, (u32 *)total); }, [](u64 i) { return xs[i] > 1; });
  CHECK(cudaMemset(y, 0, 1024 * sizeof(f32)));
  time_row<f32>("atomic_float_max", n, [] { float_max<<<count_blocks(n), 256>>>(x, keys, y); }, [](u64) {
    vector<f32> expected(1024);
    for (int i = 0; i < n; i++) expected[hashes[i] % 1024] = std::max(expected[hashes[i] % 1024], xs[i]);
    return download(y, 1024) == expected;
  });
  time_bins("atomic_complex", n / 16, 65536, 2, [](f64 *sums) { complex_add<<<count_blocks(n / 16), 256>>>(x, keys, sums); });
  time_bins("float_bins_4096", n, 4096, 1, [](f64 *sums) { bins<4096, 1><<<528, 512>>>(x, keys, sums, n); });
  time_bins("vector_bins", n / 4, 1000, 2, [](f64 *sums) { bins<1000, 2><<<528, 512>>>(x, keys, sums, n / 4); });
}

template <class T, class F> void time_function(const char *workload, F f) {
  time_checked<T>(workload, n / 16, [&] { math<T><<<count_blocks(n / 16), 256>>>(x, y, f); }, [&](u64 i, f32 actual) {
    const f64 expected = sum_terms(32, [&](u64 k) { return f(T(xs[i]) + k * T(0.125)); });
    // The terms of `sin` cancel, so the tolerance has a lower bound.
    return std::abs(actual - expected) <= 1e-5 * std::max(std::abs(expected), 10.0);
  });
}
void time_math() {
#define MATH(workload, T, e) time_function<T>(workload, [] HD(T v) { return e; })
  MATH("exp_f32", f32, expf(v)), MATH("ln_f32", f32, logf(v)), MATH("sin_f32", f32, sinf(v));
  MATH("pow_f32", f32, powf(v, v)), MATH("tanh_f32", f32, tanhf(v)), MATH("atan2_f32", f32, atan2f(v, 4 - v));
  MATH("exp_f64", f64, exp(v)), MATH("ln_f64", f64, log(v)), MATH("sin_f64", f64, sin(v)), MATH("pow_f64", f64, pow(v, v));
}

static void time_teams() {
  time_outputs("gemv_teams", side, [] { gemv_teams<<<side, 256>>>(x, y, side); }, compute_vector_product);
  time_outputs("short_rows_teams", n / 48, [] { short_rows<<<count_blocks(n / 48 * 8), 256>>>(x, y, n / 48, 48); },
               [](u64 i) { return sum_terms(48, [&](u64 j) { return xs[i * 48 + j]; }); });
  time_outputs("long_rows_teams", 8, [] { CHECK(cudaMemsetAsync(y, 0, 32)); long_rows<<<dim3(512, 8), 256>>>(x, y, n / 8); },
               [](u64 i) { return *std::max_element(xs.begin() + i * (n / 8), xs.begin() + (i + 1) * (n / 8)); });
  time_outputs("softmax", n, [] { softmax<<<count_blocks(n / 1024 * 32), 256>>>(x, y, 1024); },
               [](u64 i) { return std::exp(xs[i]) / sum_terms(1024, [&](u64 j) { return std::exp(xs[i / 1024 * 1024 + j]); }); });
  time_outputs("matmul_tiled", m * m, [] { matmul_tiled<<<dim3(m / 16, m / 16), dim3(16, 16)>>>(x, x + m * m, y, m); }, compute_matrix_product);
  time_count<u64>("triangle_pairs", pair_count, [](unsigned long long *total) { pairs<<<pair_count, 256>>>(x, total); },
                  [](u64 i) { return sum_terms(i, [&](u64 j) { return std::abs(xs[i] - xs[j]) < 0.01f; }); });
  vector<size_t> offsets(1);
  for (int i = 0; i < rows; i++) offsets.push_back(offsets[i] + (hashes[i] % 4096 ? 8 : 50000));
  size_t *starts = upload(offsets);
  time_outputs("skewed_spmv", rows, [&] { spmv<<<count_blocks(rows * 32), 256>>>(x, keys, starts, y); }, [&](u64 i) {
    return sum_terms(offsets[i + 1] - offsets[i], [&](u64 k) { return xs[offsets[i] + k] * xs[hashes[offsets[i] + k] >> 12]; });
  });
}

struct RowStart {
  int length;
  HD int operator()(int i) const { return i * length; }
};
// Times the sums of rows of `N` elements and of each longer power of two, by a kernel for that length and by CUB.
template <int N> void time_row_lengths() {
  static const std::string own = "rows_of_" + std::to_string(N), library = own + "_cub";
  auto expected = [](u64 i) { return sum_terms(N, [&](u64 j) { return xs[i * N + j]; }); };
  time_outputs(own.c_str(), n / N, [] {
    if (ROW_THREADS<N> > 256) CHECK(cudaMemsetAsync(y, 0, n / N * sizeof(f32)));
    row_sums<N><<<count_blocks(n / N * ROW_THREADS<N>), 256>>>(x, y);
  }, expected);
  const auto starts = thrust::make_transform_iterator(thrust::counting_iterator<int>(0), RowStart{N});
  size_t scratch_bytes = 1 << 20;
  char *scratch = allocate_zeroed<char>(scratch_bytes);
  time_outputs(library.c_str(), n / N, [&] { CHECK(cub::DeviceSegmentedReduce::Sum(scratch, scratch_bytes, x, y, n / N, starts, starts + 1)); }, expected);
  if constexpr (N < 1 << 24) time_row_lengths<2 * N>();
}

// The host reads each total from pinned memory, and tests it.
static void time_solvers(u32 side) {
  const u32 count = side * side, blocks = std::min(count_blocks(count), MAX_SOLVER_BLOCKS);
  const vector<f64> grid(xs.begin(), xs.begin() + count);
  f64 *pinned;
  CHECK(cudaHostAlloc(&pinned, sizeof(f64), cudaHostAllocMapped));
  auto wait_for_total = [&] { return CHECK(cudaStreamSynchronize(0)), *pinned; };
  auto run_jacobi = [&](f64 *u, f64 *next) {
    for (int step = 0; step < STEPS; step++) {
      jacobi_step<<<blocks, 256>>>(u, next, side, pinned), std::swap(u, next);
      if (wait_for_total() < 1e-30) break;
    }
    return *pinned;
  };
  f64 *u = upload(grid), *next = upload(grid);
  time_row<f64>(("jacobi_" + std::to_string(side) + "_host").c_str(), count, [&] { run_jacobi(u, next); }, [&](u64) {
    vector<f64> now = grid, later = grid;
    f64 change = 0;
    for (int step = 0; step < STEPS; step++, now.swap(later)) {
      change = 0;
      for (u32 i = 1; i < side - 1; i++)
        for (u32 at = i * side + 1; at < (i + 1) * side - 1; at++) {
          later[at] = 0.25 * (now[at - side] + now[at - 1] + now[at + 1] + now[at + side]);
          change = std::max(change, std::abs(later[at] - now[at]));
        }
    }
    return std::abs(run_jacobi(upload(grid), upload(grid)) - change) < 1e-12;
  });

  const Cg s{allocate_zeroed<f64>(count), allocate_zeroed<f64>(count), allocate_zeroed<f64>(count), allocate_zeroed<f64>(count), upload(grid), int(side), int(count - side)};
  time_row<f64>(("cg_" + std::to_string(side) + "_host").c_str(), count, [&] {
    cg_start<<<blocks, 256>>>(s, pinned);
    f64 rr = wait_for_total();
    for (int step = 0; step < STEPS && rr >= 1e-200; step++) {
      cg_apply<<<blocks, 256>>>(s, pinned);
      cg_advance<<<blocks, 256>>>(s, rr / wait_for_total(), pinned);
      const f64 next_rr = wait_for_total();
      cg_update_direction<<<blocks, 256>>>(s, next_rr / rr);
      rr = next_rr;
    }
  }, [&](u64) {
    const auto v = download(s.x, count);
    auto get_residual = [&](u64 i) { return grid[i] - (4.001 * v[i] - v[i - 1] - v[i + 1] - v[i - side] - v[i + side]); };
    auto sum_squares = [&](auto term) { return sum_terms(count - 2 * side, [&](u64 k) { return std::pow(term(side + k), 2); }); };
    return sum_squares(get_residual) < 0.05 * 0.05 * sum_squares([&](u64 i) { return grid[i]; });
  });
}

int main(int argc, char **argv) {
  init_harness(argc, argv);
  for (int i = 0; i < n; i++) hashes[i] = hash_index(i), xs[i] = generate_value(i);
  x = upload(xs), y = allocate_zeroed<f32>(n), keys = upload(hashes);
  time_nests(), time_applications();
  time_structure_factors(), time_runoff_routing(), time_parcel_compactness(), time_seismic_semblance();
  time_backprojection(), time_ising_sweep(), time_arm_clearance(), time_soil_temperature();
  radiotherapy_dose::time_kernels(), cytometry_mixture::time_kernels();
  all_pairs::time_sinkhorn(), all_pairs::time_variogram();
  neighborhoods::time_stereo_matching(), neighborhoods::time_ising_3d(), neighborhoods::time_flow_routing();
  traversals::time_vortex_wake(), traversals::time_minhash(), aggregations::time_trade_bars();
  time_atomics(), time_math(), time_teams(), time_row_lengths<2>();
  for (u32 side : {64, 256, 1024, 2048}) time_solvers(side);
  return failure_count != 0;
}
