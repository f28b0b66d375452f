// The loops of ../everyday as a practised CUDA programmer writes them, with no library.
#pragma once
#include "common.h"

#define IN const float *__restrict__

template <class T, class Op> __device__ T reduce_warp(T v, Op op, int lanes = 32) {
  for (int d = lanes / 2; d; d /= 2) v = op(v, __shfl_xor_sync(~0u, v, d));
  return v;
}
// Returns the reduction over the block in every thread. Zero must be an identity of `op`.
template <class T, class Op> __device__ T reduce_block(T v, Op op) {
  __shared__ T warps[32];
  v = reduce_warp(v, op);
  __syncthreads();
  if (threadIdx.x % 32 == 0) warps[threadIdx.x / 32] = v;
  __syncthreads();
  return reduce_warp(threadIdx.x % 32 < blockDim.x / 32 ? warps[threadIdx.x % 32] : T(0), op);
}
#define THREAD_INDEX (blockIdx.x * blockDim.x + threadIdx.x)
#define THREAD_COUNT (gridDim.x * blockDim.x)
inline int count_blocks(size_t n, int threads = 256) { return (n + threads - 1) / threads; }

__global__ void gemv_rows(IN x, float *y, int n) {
  int i = THREAD_INDEX;
  float sum = 0;
  for (int j = 0; j < n; j++) sum += x[i * n + j] * x[j];
  y[i] = sum;
}
__global__ void gemv_teams(IN x, float *y, int n) {
  float sum = 0;
  for (int j = threadIdx.x; j < n; j += blockDim.x) sum += x[blockIdx.x * n + j] * x[j];
  sum = reduce_block(sum, Add());
  if (!threadIdx.x) y[blockIdx.x] = sum;
}
__global__ void short_rows(IN x, float *y, int rows, int n) {
  int i = THREAD_INDEX / 8;
  float sum = 0;
  if (i < rows) for (int j = THREAD_INDEX % 8; j < n; j += 8) sum += x[i * n + j];
  sum = reduce_warp(sum, Add(), 8);
  if (i < rows && THREAD_INDEX % 8 == 0) y[i] = sum;
}
__global__ void long_rows(IN x, float *y, int n) {
  float top = 0;
  for (int j = THREAD_INDEX; j < n; j += THREAD_COUNT) top = fmaxf(top, x[blockIdx.y * n + j]);
  top = reduce_block(top, Max());
  if (!threadIdx.x) atomicMax((int *)y + blockIdx.y, __float_as_int(top));
}
// Sums rows of `N` elements, a power of two. Part of a warp, a block or several blocks share a row.
template <int N> constexpr int ROW_THREADS = N <= 8 ? 1 : N <= 32 ? N / 4 : N <= 2048 ? (N <= 256 ? 8 : 32) : N <= 1 << 16 ? 256 : N / 64;
template <int N> __global__ void row_sums(IN x, float *y) {
  constexpr int THREADS = ROW_THREADS<N>;
  int i = THREAD_INDEX / THREADS, rank = THREAD_INDEX % THREADS;
  float sum = 0;
#pragma unroll 8
  for (int k = 0; k < N / THREADS; k++) sum += x[i * N + k * THREADS + rank];
  sum = THREADS <= 32 ? reduce_warp(sum, Add(), THREADS) : reduce_block(sum, Add());
  if (THREADS <= 256 && !rank) y[i] = sum;
  if (THREADS > 256 && !threadIdx.x) atomicAdd(y + i, sum);
}
__global__ void softmax(IN x, float *y, int n) {
  int lane = THREAD_INDEX % 32;
  x += THREAD_INDEX / 32 * n, y += THREAD_INDEX / 32 * n;
  float top = -3e38f, sum = 0;
  for (int j = lane; j < n; j += 32) top = fmaxf(top, x[j]);
  top = reduce_warp(top, Max());
  for (int j = lane; j < n; j += 32) sum += expf(x[j] - top);
  sum = reduce_warp(sum, Add());
  for (int j = lane; j < n; j += 32) y[j] = expf(x[j] - top) / sum;
}
__global__ void matmul_naive(IN a, IN b, float *c, int n) {
  int i = blockIdx.y * blockDim.y + threadIdx.y, j = THREAD_INDEX;
  float sum = 0;
  for (int k = 0; k < n; k++) sum += a[i * n + k] * b[k * n + j];
  c[i * n + j] = sum;
}
__global__ void matmul_tiled(IN a, IN b, float *c, int n) {
  __shared__ float at[16][16], bt[16][16];
  int i = threadIdx.y, j = threadIdx.x, top = blockIdx.y * 16, left = blockIdx.x * 16;
  float sum = 0;
  for (int start = 0; start < n; start += 16) {
    at[i][j] = a[(top + i) * n + start + j];
    bt[i][j] = b[(start + i) * n + left + j];
    __syncthreads();
    for (int k = 0; k < 16; k++) sum += at[i][k] * bt[k][j];
    __syncthreads();
  }
  c[(top + i) * n + left + j] = sum;
}
__global__ void blur(IN x, float *y, int n) {
  int i = blockIdx.y * blockDim.y + threadIdx.y, j = THREAD_INDEX;
  float sum = 0;
  for (int a = -2; a <= 2; a++)
    for (int b = -2; b <= 2; b++) sum += x[min(max(i + a, 0), n - 1) * n + min(max(j + b, 0), n - 1)];
  y[i * n + j] = sum * 0.04f;
}
__global__ void periodic(IN x, float *y, u32 n) {
  u32 at = THREAD_INDEX, i = at / (n * n), j = at / n % n, k = at % n;
  auto cell = [&](u32 i, u32 j, u32 k) { return x[(i % n * n + j % n) * n + k % n]; };
  if (at < n * n * n)
    y[at] = cell(i + 1, j, k) + cell(i + n - 1, j, k) + cell(i, j + 1, k) + cell(i, j + n - 1, k) + cell(i, j, k + 1) + cell(i, j, k + n - 1);
}
struct Particle { float at[3], speed[3], mass; };
__global__ void update(Particle *all) {
  Particle p = all[THREAD_INDEX];
  for (int d = 0; d < 3; d++) p.speed[d] -= 0.01f * p.at[d] * p.mass, p.at[d] += 0.01f * p.speed[d];
  all[THREAD_INDEX] = p;
}
__global__ void pairs(IN x, unsigned long long *total) {
  u32 near = 0;
  float own = x[blockIdx.x];
  for (int j = threadIdx.x; j < blockIdx.x; j += blockDim.x) near += fabsf(own - x[j]) < 0.01f;
  near = reduce_block(near, Add());
  if (!threadIdx.x) atomicAdd(total, (unsigned long long)near);
}
__global__ void spmv(IN x, const u32 *__restrict__ keys, const size_t *__restrict__ starts, float *y) {
  int i = THREAD_INDEX / 32;
  float sum = 0;
  for (size_t k = starts[i] + THREAD_INDEX % 32; k < starts[i + 1]; k += 32) sum += x[k] * x[keys[k] >> 12];
  sum = reduce_warp(sum, Add());
  if (THREAD_INDEX % 32 == 0) y[i] = sum;
}
__global__ void counter(IN x, u32 *count) { if (x[THREAD_INDEX] > 1) atomicAdd(count, 1); }
__global__ void float_max(IN x, const u32 *keys, float *top) { atomicMax((int *)top + keys[THREAD_INDEX] % 1024, __float_as_int(x[THREAD_INDEX])); }
__global__ void complex_add(IN x, const u32 *keys, double *grid) {
  double *cell = grid + keys[THREAD_INDEX] % 65536 * 2;
  atomicAdd(cell, double(x[THREAD_INDEX])), atomicAdd(cell + 1, 1.0);
}
template <int BINS, int PARTS> __global__ void bins(IN x, const u32 *__restrict__ keys, double *total, int n) {
  __shared__ double own[BINS * PARTS];
  for (int k = threadIdx.x; k < BINS * PARTS; k += blockDim.x) own[k] = 0;
  __syncthreads();
  for (int i = THREAD_INDEX; i < n; i += THREAD_COUNT) {
    atomicAdd(own + keys[i] % BINS * PARTS, double(x[i]));
    if (PARTS == 2) atomicAdd(own + keys[i] % BINS * PARTS + 1, 1.0);
  }
  __syncthreads();
  for (int k = threadIdx.x; k < BINS * PARTS; k += blockDim.x) atomicAdd(total + k, own[k]);
}
template <class T, class F> __global__ void math(IN x, float *y, F f) {
  T sum = 0;
  for (int k = 0; k < 32; k++) sum += f(T(x[THREAD_INDEX]) + k * T(0.125));
  y[THREAD_INDEX] = sum;
}
