// The solvers of ../everyday/solvers.rs, with one launch for each loop.
#pragma once
#include "everyday_kernels.cuh"

constexpr int STEPS = 200, MAX_SOLVER_BLOCKS = 1056;
__device__ u32 finished_blocks;
__device__ double block_totals[MAX_SOLVER_BLOCKS];

// The last block reduces the blocks' totals and stores the result.
template <class Op> __device__ void finish_reduction(double v, Op op, volatile double *total) {
  __shared__ bool is_last;
  v = reduce_block(v, op);
  if (!threadIdx.x) {
    block_totals[blockIdx.x] = v;
    __threadfence();
    is_last = atomicInc(&finished_blocks, gridDim.x - 1) == gridDim.x - 1;
  }
  __syncthreads();
  if (!is_last) return;
  v = 0;
  for (int k = threadIdx.x; k < gridDim.x; k += blockDim.x) v = op(v, __ldcg(block_totals + k));
  v = reduce_block(v, op);
  if (!threadIdx.x) *total = v;
}

__global__ void jacobi_step(const double *__restrict__ u, double *__restrict__ next, u32 n, double *total) {
  double change = 0;
  for (u32 k = THREAD_INDEX; k < (n - 2) * (n - 2); k += THREAD_COUNT) {
    u32 at = (k / (n - 2) + 1) * n + k % (n - 2) + 1;
    double value = 0.25 * (u[at - n] + u[at - 1] + u[at + 1] + u[at + n]);
    change = fmax(change, fabs(value - u[at]));
    next[at] = value;
  }
  finish_reduction(change, Max(), total);
}

struct Cg {
  double *x, *r, *p, *q, *b;
  int side, end;
};
#define FOR_EACH_UNKNOWN for (int i = s.side + THREAD_INDEX; i < s.end; i += THREAD_COUNT)
__global__ void cg_start(Cg s, double *total) {
  double rr = 0;
  FOR_EACH_UNKNOWN {
    double v = s.b[i];
    s.x[i] = 0, s.r[i] = s.p[i] = v, rr += v * v;
  }
  finish_reduction(rr, Add(), total);
}
__global__ void cg_apply(Cg s, double *total) {
  double pq = 0;
  FOR_EACH_UNKNOWN {
    double v = 4.001 * s.p[i] - s.p[i - 1] - s.p[i + 1] - s.p[i - s.side] - s.p[i + s.side];
    pq += s.p[i] * v, s.q[i] = v;
  }
  finish_reduction(pq, Add(), total);
}
__global__ void cg_advance(Cg s, double alpha, double *total) {
  double rr = 0;
  FOR_EACH_UNKNOWN {
    double u = s.x[i] + alpha * s.p[i], v = s.r[i] - alpha * s.q[i];
    s.x[i] = u, s.r[i] = v, rr += v * v;
  }
  finish_reduction(rr, Add(), total);
}
__global__ void cg_update_direction(Cg s, double beta) { FOR_EACH_UNKNOWN s.p[i] = s.r[i] + beta * s.p[i]; }
