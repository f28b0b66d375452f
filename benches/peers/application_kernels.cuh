// The loops of ../everyday/applications.rs and ../everyday/team_applications.rs in plain CUDA.
#pragma once
#include "common.h"
#include "everyday_kernels.cuh"

__device__ void compute_cubic_weights(double t, double weights[4]) {
  weights[0] = ((-0.5 * t + 1.0) * t - 0.5) * t;
  weights[1] = (1.5 * t - 2.5) * t * t + 1.0;
  weights[2] = ((-1.5 * t + 2.0) * t + 0.5) * t;
  weights[3] = (0.5 * t - 0.5) * t * t;
}

// Weather forecasting: bicubic semi-Lagrangian advection, periodic in longitude and clamped in latitude.
__global__ void advect_tracer(const double* __restrict__ tracer, const double* __restrict__ u,
                const double* __restrict__ v, double* __restrict__ advected, int longitude_count,
                int latitude_count, double dt) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  int j = blockIdx.y * blockDim.y + threadIdx.y;
  int k = blockIdx.z;
  if (i >= longitude_count || j >= latitude_count) return;
  int index = (k * latitude_count + j) * longitude_count + i;
  double x = i - dt * u[index], y = j - dt * v[index];
  double x0 = floor(x), y0 = floor(y);
  double wx[4], wy[4];
  compute_cubic_weights(x - x0, wx);
  compute_cubic_weights(y - y0, wy);
  double value = 0.0;
  for (int b = 0; b < 4; b++) {
    int row = min(max((int)y0 + b - 1, 0), latitude_count - 1);
    for (int a = 0; a < 4; a++) {
      int column = ((int)x0 + a - 1) % longitude_count;
      if (column < 0) column += longitude_count;
      value += wy[b] * wx[a] * tracer[(k * latitude_count + row) * longitude_count + column];
    }
  }
  advected[index] = value;
}

// Fluid dynamics: one periodic D2Q9 lattice Boltzmann step with bounce-back at solid cells.
__global__ void step_lattice_boltzmann(const float* __restrict__ source, const uint8_t* __restrict__ solid,
                     float* __restrict__ destination, int nx, int ny, float omega) {
  constexpr int VELOCITY_X[9] = {0, 1, 0, -1, 0, 1, -1, -1, 1};
  constexpr int VELOCITY_Y[9] = {0, 0, 1, 0, -1, 1, 1, -1, -1};
  constexpr int OPPOSITE_DIRECTION[9] = {0, 3, 4, 1, 2, 7, 8, 5, 6};
  constexpr float LATTICE_WEIGHTS[9] = {4.0f / 9,  1.0f / 9,  1.0f / 9,  1.0f / 9, 1.0f / 9,
                      1.0f / 36, 1.0f / 36, 1.0f / 36, 1.0f / 36};
  int x = blockIdx.x * blockDim.x + threadIdx.x;
  int y = blockIdx.y * blockDim.y + threadIdx.y;
  if (x >= nx || y >= ny) return;
  int cell_count = nx * ny, cell = y * nx + x;
  float f[9], density = 0.0f, ux = 0.0f, uy = 0.0f;
#pragma unroll
  for (int q = 0; q < 9; q++) {
    int source_x = (x + nx - VELOCITY_X[q]) % nx;
    int source_y = (y + ny - VELOCITY_Y[q]) % ny;
    f[q] = source[q * cell_count + source_y * nx + source_x];
    density += f[q];
    ux += VELOCITY_X[q] * f[q];
    uy += VELOCITY_Y[q] * f[q];
  }
  ux /= density;
  uy /= density;
  bool is_solid = solid[cell];
#pragma unroll
  for (int q = 0; q < 9; q++) {
    float cu = VELOCITY_X[q] * ux + VELOCITY_Y[q] * uy;
    float equilibrium =
      LATTICE_WEIGHTS[q] * density * (1.0f + 3.0f * cu + 4.5f * cu * cu - 1.5f * (ux * ux + uy * uy));
    destination[q * cell_count + cell] = is_solid ? f[OPPOSITE_DIRECTION[q]] : f[q] + omega * (equilibrium - f[q]);
  }
}

struct Atom { float x, y, z, electron_count, b_factor; };

// Crystallography: the intensity of each reflection `h, k, l` below `side` of a cubic cell.
__global__ void compute_intensities(const Atom *__restrict__ atoms, float *__restrict__ intensity, int atom_count, int side, float cell_length) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= side * side * side) return;
  float h = i / (side * side), k = i / side % side, l = i % side;
  float s2 = (h * h + k * k + l * l) / (4.0f * cell_length * cell_length);
  float real = 0.0f, imaginary = 0.0f;
  for (int j = 0; j < atom_count; j++) {
    Atom atom = atoms[j];
    float factor = atom.electron_count * expf(-atom.b_factor * s2), sine, cosine;
    sincosf(6.283185307179586f * (h * atom.x + k * atom.y + l * atom.z), &sine, &cosine);
    real += factor * cosine;
    imaginary += factor * sine;
  }
  intensity[i] = real * real + imaginary * imaginary;
}

// Hydrology: adds each cell's `runoff` to the `inflow` of its steepest-descent (D8) neighbour.
__global__ void route_runoff(const float *__restrict__ elevation, const float *__restrict__ runoff, float *__restrict__ inflow, int rows, int columns) {
  int column = blockIdx.x * blockDim.x + threadIdx.x + 1, row = blockIdx.y * blockDim.y + threadIdx.y + 1;
  if (row >= rows - 1 || column >= columns - 1) return;
  int cell = row * columns + column, receiver = cell;
  float steepest_slope = 0.0f;
  for (int dy = -1; dy <= 1; dy++) {
    for (int dx = -1; dx <= 1; dx++) {
      int neighbour = (row + dy) * columns + column + dx;
      float weight = dx != 0 && dy != 0 ? 0.7071067811865476f : 1.0f;
      float slope = (elevation[cell] - elevation[neighbour]) * weight;
      if (slope > steepest_slope) {
        steepest_slope = slope;
        receiver = neighbour;
      }
    }
  }
  atomicAdd(&inflow[receiver], runoff[cell]);
}

// Cadastral GIS: the Polsby-Popper compactness of polygons with 4 to 20 vertices, with 8 lanes for each polygon.
__global__ void compute_compactness(const double2 *__restrict__ vertices, const int *__restrict__ offsets, int parcel_count, double *compactness) {
  int parcel = THREAD_INDEX / 8, lane = threadIdx.x % 8;
  double area = 0, perimeter = 0;
  if (parcel < parcel_count) {
    int start = offsets[parcel], end = offsets[parcel + 1];
    double2 origin = vertices[start];
    for (int k = start + lane; k < end; k += 8) {
      double2 a = vertices[k], b = vertices[k + 1 < end ? k + 1 : start];
      area += 0.5 * ((a.x - origin.x) * (b.y - origin.y) - (b.x - origin.x) * (a.y - origin.y));
      perimeter += sqrt((b.x - a.x) * (b.x - a.x) + (b.y - a.y) * (b.y - a.y));
    }
  }
  area = reduce_warp(area, Add{}, 8);
  perimeter = reduce_warp(perimeter, Add{}, 8);
  if (parcel < parcel_count && lane == 0) compactness[parcel] = 4 * M_PI * area / (perimeter * perimeter);
}

// Reflection seismology: semblance along normal-moveout hyperbolas. There is one thread for each output sample,
// because adjacent samples read adjacent addresses and adjacent traces do not.
__global__ void compute_semblance(const float *__restrict__ traces, const float *__restrict__ offsets, int sample_count, int trace_count, float *semblance) {
  int sample = THREAD_INDEX, velocity_index = blockIdx.y, gather = blockIdx.z;
  if (sample >= sample_count) return;
  float velocity = 1500.0f + 50.0f * velocity_index, stack = 0, energy = 0;
  for (int trace = 0; trace < trace_count; trace++) {
    const float *samples = traces + (gather * trace_count + trace) * sample_count;
    float delay = offsets[trace] / (velocity * 0.004f);
    float position = sqrtf(float(sample) * float(sample) + delay * delay);
    int index = int(position);
    float amplitude = index + 1 >= sample_count ? 0.0f : samples[index] + (position - index) * (samples[index + 1] - samples[index]);
    stack += amplitude;
    energy += amplitude * amplitude;
  }
  semblance[(gather * gridDim.y + velocity_index) * sample_count + sample] = stack * stack / (trace_count * energy + 1e-6f);
}
