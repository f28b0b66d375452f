// The loops of ../everyday/recurrences.rs, for everyday.cu.
#pragma once
#include "everyday_rows.cuh"

struct Link {
  float a, d, cos_alpha, sin_alpha, radius;
};

__global__ void compute_arm_clearance(const float *__restrict__ joint_angles, const Link *__restrict__ links,
                                      const float4 *__restrict__ obstacles, float *__restrict__ clearances,
                                      int configuration_count, int joint_count, int obstacle_count) {
  int configuration = blockIdx.x * blockDim.x + threadIdx.x;
  if (configuration >= configuration_count) return;
  float rotation[3][3] = {{1, 0, 0}, {0, 1, 0}, {0, 0, 1}}, position[3] = {}, clearance = INFINITY;
  for (int joint = 0; joint < joint_count; joint++) {
    Link link = links[joint];
    float sine, cosine;
    sincosf(joint_angles[configuration * joint_count + joint], &sine, &cosine);
    for (int axis = 0; axis < 3; axis++) {
      float r0 = rotation[axis][0], r1 = rotation[axis][1], r2 = rotation[axis][2];
      float u = r0 * cosine + r1 * sine, v = r1 * cosine - r0 * sine;
      position[axis] += link.a * u + link.d * r2;
      rotation[axis][0] = u;
      rotation[axis][1] = v * link.cos_alpha + r2 * link.sin_alpha;
      rotation[axis][2] = r2 * link.cos_alpha - v * link.sin_alpha;
    }
    for (int i = 0; i < obstacle_count; i++) {
      float4 obstacle = obstacles[i];
      float dx = position[0] - obstacle.x, dy = position[1] - obstacle.y, dz = position[2] - obstacle.z;
      clearance = fminf(clearance, sqrtf(dx * dx + dy * dy + dz * dz) - obstacle.w - link.radius);
    }
  }
  clearances[configuration] = clearance;
}

constexpr int MAX_LAYER_COUNT = 32;

__device__ double compute_conductivity(double saturation) { return 0.25 + 1.75 * fmax(log10(saturation) + 1.0, 0.0); }

__global__ void solve_soil_temperature(const double *__restrict__ temperatures, const double *__restrict__ saturations,
                                       const double *__restrict__ surface_fluxes,
                                       const double *__restrict__ thicknesses, double *__restrict__ next_temperatures,
                                       int column_count, int layer_count, double dt) {
  int column = blockIdx.x * blockDim.x + threadIdx.x;
  if (column >= column_count) return;
  double upper[MAX_LAYER_COUNT], rhs[MAX_LAYER_COUNT];
  double conductance_above = 0.0;
  double resistance = 0.5 * thicknesses[0] / compute_conductivity(saturations[column]);
  for (int layer = 0; layer < layer_count; layer++) {
    int index = layer * column_count + column;
    double conductance_below = 0.0;
    if (layer + 1 < layer_count) {
      double resistance_below =
        0.5 * thicknesses[layer + 1] / compute_conductivity(saturations[index + column_count]);
      conductance_below = 1.0 / (resistance + resistance_below);
      resistance = resistance_below;
    }
    double capacity = (1.2e6 + 1.7e6 * saturations[index]) * thicknesses[layer] / dt;
    double diagonal = capacity + conductance_above + conductance_below;
    double source = capacity * temperatures[index];
    if (layer == 0) {
      source += surface_fluxes[column];
    } else {
      diagonal -= conductance_above * upper[layer - 1];
      source += conductance_above * rhs[layer - 1];
    }
    upper[layer] = conductance_below / diagonal;
    rhs[layer] = source / diagonal;
    conductance_above = conductance_below;
  }
  double temperature = 0.0;
  for (int layer = layer_count - 1; layer >= 0; layer--) {
    temperature = rhs[layer] + upper[layer] * temperature;
    next_temperatures[layer * column_count + column] = temperature;
  }
}

// The joints' axes are parallel, so a link's direction is the sum of the angles before it.
static void time_arm_clearance() {
  constexpr int count = 1000000, joint_count = 7, obstacle_count = 40;
  vector<f32> angles(count * joint_count);
  vector<float4> obstacles(obstacle_count);
  for (u64 i = 0; i < angles.size(); i++) angles[i] = 5.8f * generate_uniform(i) - 2.9f;
  const auto get_coordinate = [](int i) { return 3 * generate_uniform(i) - 1.5f; };
  for (int i = 0; i < obstacle_count; i++) obstacles[i] = {get_coordinate(3 * i), get_coordinate(3 * i + 1), get_coordinate(3 * i + 2), 0.1f};
  f32 *device_angles = upload(angles);
  Link *links = upload(vector<Link>(joint_count, {0.1f, 0.2f, 1, 0, 0.06f}));
  float4 *device_obstacles = upload(obstacles);
  time_checked<f32>("arm_clearance", count, [&] {
    compute_arm_clearance<<<count_blocks(count), 256>>>(device_angles, links, device_obstacles, y, count, joint_count, obstacle_count);
  }, [&](u64 index, f32 actual) {
    f64 angle = 0, position[3] = {}, distance = INFINITY;
    for (int joint = 0; joint < joint_count; joint++) {
      angle += angles[index * joint_count + joint];
      position[0] += 0.1 * std::cos(angle), position[1] += 0.1 * std::sin(angle), position[2] += 0.2;
      for (const float4 &centre : obstacles) distance = std::min(distance, std::hypot(position[0] - centre.x, position[1] - centre.y, position[2] - centre.z));
    }
    return std::abs(actual + 0.16 - distance) < 1e-4;
  });
}

// A column gains the heat that enters its surface.
static void time_soil_temperature() {
  constexpr int count = 400000, layer_count = 20, length = count * layer_count;
  constexpr f64 dt = 1800;
  vector<f64> temperatures(length), saturations(length), fluxes(count), thicknesses(layer_count);
  for (int i = 0; i < length; i++) temperatures[i] = 30.0 * generate_uniform(i) - 5, saturations[i] = 0.95 * generate_uniform(length + i) + 0.05;
  for (int i = 0; i < count; i++) fluxes[i] = 200.0 * generate_uniform(2 * length + i) - 50;
  for (int layer = 0; layer < layer_count; layer++) thicknesses[layer] = 0.02 * (layer + 1);
  f64 *inputs[] = {upload(temperatures), upload(saturations), upload(fluxes), upload(thicknesses)}, *next = allocate_zeroed<f64>(length);
  time_row<f64>("soil_temperature", count, [&] {
    solve_soil_temperature<<<count_blocks(count, 128), 128>>>(inputs[0], inputs[1], inputs[2], inputs[3], next, count, layer_count, dt);
  }, [&](u64) {
    const auto actual = download(next, length);
    return check_samples(count, [&](u64 column) {
      f64 heat = 0;
      for (int layer = 0, i = column; layer < layer_count; layer++, i += count)
        heat += (1.2e6 + 1.7e6 * saturations[i]) * thicknesses[layer] * (actual[i] - temperatures[i]);
      return std::abs(heat / dt - fluxes[column]) < 1e-6;
    });
  });
}
