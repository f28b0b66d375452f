// The arrays that the rows of everyday.cu share, and the timing and checking of a row.
#pragma once
#include "everyday_inputs.cuh"

constexpr int n = 1 << 26;
static vector<f32> xs(n); // the inputs on the host
static vector<u32> hashes(n);
static f32 *x, *y; // the inputs and the output on the device
static u32 *keys;

// Whether `predicate` holds for each index below `count`, or for every 97th from the last if `count` is above 2^21.
template <class F> bool check_samples(u64 count, F predicate) {
  const u64 step = count > 1 << 21 ? 97 : 1;
  return all_indices((count + step - 1) / step, [&](u64 k) { return predicate(count - 1 - k * step); });
}
template <class F> f64 sum_terms(u64 count, F term) {
  f64 sum = 0;
  for (u64 k = 0; k < count; k++) sum += term(k);
  return sum;
}

// Times `launch` until the device is idle. `ok` receives the number of calls.
template <class T, class Launch, class Check> void time_row(const char *workload, u64 count, Launch launch, Check ok) {
  u64 call_count = 0;
  auto run = [&] { launch(), CHECK(cudaGetLastError()), CHECK(cudaDeviceSynchronize()), call_count++; };
  bench({"cuda", workload, type_name<T>(), count, 0}, run, [&] { return ok(call_count); });
}
// Times `launch`, which writes `count` elements of `y`, and checks them with `ok(i, y[i])`.
template <class T, class Launch, class Check> void time_checked(const char *workload, u64 count, Launch launch, Check ok) {
  CHECK(cudaMemset(y, 0, count * sizeof(f32)));
  time_row<T>(workload, count, launch, [&](u64) {
    const auto actual = download(y, count);
    return check_samples(count, [&](u64 i) { return ok(i, actual[i]); });
  });
}
template <class Launch, class F> void time_outputs(const char *workload, u64 count, Launch launch, F expected) {
  time_checked<f32>(workload, count, launch, [&](u64 i, f32 actual) { return is_near(actual, expected(i)); });
}
