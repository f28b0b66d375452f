// Times and checks the kernels of application_kernels.cuh, for everyday.cu.
#pragma once
#include "application_kernels.cuh"
#include "everyday_rows.cuh"

static void time_applications() {
  constexpr int width = 1440, height = 721, depth = 19, count = width * height * depth;
  vector<f64> tracer(count), velocities(2 * count);
  for (int i = 0; i < count; i++) tracer[i] = i % width + 2 * (i / width % height);
  for (int i = 0; i < 2 * count; i++) velocities[i] = xs[i / 256];
  f64 *source = upload(tracer), *u = upload(velocities), *advected = allocate_zeroed<f64>(count);
  const dim3 block(32, 8), grid(width / 32, count_blocks(height, 8), depth);
  time_row<f64>("advection", count, [&] { advect_tracer<<<grid, block>>>(source, u, u + count, advected, width, height, 3); }, [&](u64) {
    const auto actual = download(advected, count);
    return check_samples(count, [&](u64 index) {
      const int i = index % width, j = index / width % height;
      const f64 shift = 3 * (velocities[index] + 2 * velocities[count + index]);
      return std::min(i, j) < 8 || i + 2 >= width || j + 2 >= height || is_near(actual[index], tracer[index] - shift);
    });
  });

  constexpr int nx = 3600, ny = 2200, cell_count = nx * ny;
  vector<f32> populations(9 * cell_count);
  vector<u8> is_solid(cell_count);
  for (int i = 0; i < 9 * cell_count; i++) populations[i] = generate_value(i);
  for (int i = 0; i < cell_count; i++) is_solid[i] = hashes[i / 20] % 10 == 0;
  f32 *before = upload(populations), *after = allocate_zeroed<f32>(9 * cell_count);
  u8 *solid = upload(is_solid);
  time_row<f32>("lattice_boltzmann", cell_count, [&] {
    step_lattice_boltzmann<<<dim3(count_blocks(nx, 128), ny / 2), dim3(128, 2)>>>(before, solid, after, nx, ny, 1.7f);
  }, [&](u64) {
    const auto actual = download(after, 9 * cell_count);
    const int dx[] = {0, 1, 0, -1, 0, 1, -1, -1, 1}, dy[] = {0, 0, 1, 0, -1, 1, 1, -1, -1};
    return check_samples(cell_count, [&](u64 cell) {
      auto get_inflow = [&](u64 q) { return populations[q * cell_count + (cell / nx + ny - dy[q]) % ny * nx + (cell + nx - dx[q]) % nx]; };
      return is_near(f32(sum_terms(9, [&](u64 q) { return actual[q * cell_count + cell]; })), sum_terms(9, get_inflow));
    });
  });
}

// The terms cancel, so the amplitude's tolerance is 1e-3 of the Euclidean norm of the terms.
static void time_structure_factors() {
  constexpr int side = 56, atom_count = 1500, count = side * side * side;
  constexpr f32 cell_length = 90;
  vector<Atom> atoms;
  for (int i = 0; i < 5 * atom_count; i += 5)
    atoms.push_back({generate_uniform(i), generate_uniform(i + 1), generate_uniform(i + 2), f32(6 + hashes[i + 3] % 3), 10 + 30 * generate_uniform(i + 4)});
  Atom *device_atoms = upload(atoms);
  time_checked<f32>("structure_factors", count, [&] {
    compute_intensities<<<count_blocks(count), 256>>>(device_atoms, y, atom_count, side, cell_length);
  }, [&](u64 index, f32 actual) {
    const f64 h = index / (side * side), k = index / side % side, l = index % side;
    const f64 s2 = (h * h + k * k + l * l) / (4 * cell_length * cell_length);
    f64 real = 0, imaginary = 0, squared_norm = 0;
    for (const Atom &atom : atoms) {
      const f64 factor = atom.electron_count * std::exp(-atom.b_factor * s2), phase = 2 * M_PI * (h * atom.x + k * atom.y + l * atom.z);
      real += factor * std::cos(phase), imaginary += factor * std::sin(phase), squared_norm += factor * factor;
    }
    return std::abs(std::sqrt(f64(actual)) - std::hypot(real, imaginary)) <= 1e-3 * std::sqrt(squared_norm);
  });
}

// The elevation is an inclined plane plus noise. The time includes zeroing the inflow.
static void time_runoff_routing() {
  constexpr int rows = 3601, columns = 3601, count = rows * columns;
  vector<f32> elevation(count), runoff(count);
  for (int i = 0; i < count; i++)
    elevation[i] = 0.25f * (i / columns) + 0.125f * (i % columns) + generate_uniform(i), runoff[i] = 5 * generate_uniform(count + i);
  f32 *device_elevation = upload(elevation), *device_runoff = upload(runoff);
  time_row<f32>("runoff_routing", count, [&] {
    CHECK(cudaMemsetAsync(y, 0, count * sizeof(f32)));
    route_runoff<<<dim3(count_blocks(columns - 2, 32), count_blocks(rows - 2, 8)), dim3(32, 8)>>>(device_elevation, device_runoff, y, rows, columns);
  }, [&](u64) {
    vector<f64> expected(count);
    for (int row = 1; row < rows - 1; row++)
      for (int cell = row * columns + 1; cell < (row + 1) * columns - 1; cell++) {
        int receiver = cell;
        f32 steepest_slope = 0;
        for (int k = 0; k < 9; k++) {
          const int neighbour = cell + (k / 3 - 1) * columns + k % 3 - 1;
          const f32 slope = (elevation[cell] - elevation[neighbour]) * (k % 2 ? 1 : f32(M_SQRT1_2));
          if (slope > steepest_slope) steepest_slope = slope, receiver = neighbour;
        }
        expected[receiver] += runoff[cell];
      }
    const auto actual = download(y, count);
    return check_samples(count, [&](u64 cell) { return is_near(actual[cell], expected[cell]); });
  });
}

// The expected area is computed with the trapezoid formula.
static void time_parcel_compactness() {
  constexpr int count = 600000;
  vector<double2> vertices;
  vector<int> offsets(1);
  for (int parcel = 0; parcel < count; parcel++) {
    const int vertex_count = 4 + hashes[3 * parcel] % 17;
    const f64 centre_x = 1e5 * generate_uniform(3 * parcel + 1), centre_y = 1e5 * generate_uniform(3 * parcel + 2);
    for (int k = 0; k < vertex_count; k++) {
      const f64 angle = 2 * M_PI * k / vertex_count, radius = 20 + 15.0 * generate_uniform(3 * count + vertices.size());
      vertices.push_back({centre_x + radius * std::cos(angle), centre_y + radius * std::sin(angle)});
    }
    offsets.push_back(vertices.size());
  }
  double2 *device_vertices = upload(vertices);
  int *device_offsets = upload(offsets);
  f64 *compactness = allocate_zeroed<f64>(count);
  time_row<f64>("parcel_compactness", count, [&] {
    compute_compactness<<<count_blocks(8 * count), 256>>>(device_vertices, device_offsets, count, compactness);
  }, [&](u64) {
    const auto actual = download(compactness, count);
    return check_samples(count, [&](u64 parcel) {
      const double2 *ring = &vertices[offsets[parcel]];
      f64 area = 0, perimeter = 0;
      for (int k = 0, length = offsets[parcel + 1] - offsets[parcel]; k < length; k++) {
        const double2 a = ring[k], b = ring[(k + 1) % length];
        area += 0.5 * (a.x - b.x) * ((a.y - ring[0].y) + (b.y - ring[0].y)), perimeter += std::hypot(b.x - a.x, b.y - a.y);
      }
      return is_near(actual[parcel], 4 * M_PI * area / (perimeter * perimeter));
    });
  });
}

// The amplitudes cancel and a semblance is in [0, 1], so the tolerance of 1e-4 is absolute.
static void time_seismic_semblance() {
  constexpr int gather_count = 12, velocity_count = 64, sample_count = 1250, trace_count = 60;
  vector<f32> traces(gather_count * trace_count * sample_count), offsets(trace_count);
  for (u64 i = 0; i < traces.size(); i++) traces[i] = generate_uniform(trace_count + i) - 0.4f;
  for (int i = 0; i < trace_count; i++) offsets[i] = 100 + 40 * i + generate_uniform(i);
  f32 *device_traces = upload(traces), *device_offsets = upload(offsets);
  time_checked<f32>("seismic_semblance", gather_count * velocity_count * sample_count, [&] {
    compute_semblance<<<dim3(count_blocks(sample_count), velocity_count, gather_count), 256>>>(device_traces, device_offsets, sample_count, trace_count, y);
  }, [&](u64 i, f32 actual) {
    const f32 sample = i % sample_count, velocity = 1500 + 50 * (i / sample_count % velocity_count);
    f64 stack = 0, energy = 0;
    for (int trace = 0; trace < trace_count; trace++) {
      const f32 *samples = &traces[(i / sample_count / velocity_count * trace_count + trace) * sample_count];
      const f32 delay = offsets[trace] / (velocity * 0.004f), position = std::sqrt(sample * sample + delay * delay);
      const int index = position;
      const f64 amplitude = index + 1 < sample_count ? samples[index] + (position - index) * (samples[index + 1] - samples[index]) : 0;
      stack += amplitude, energy += amplitude * amplitude;
    }
    return std::abs(actual - stack * stack / (trace_count * energy + 1e-6)) <= 1e-4;
  });
}
