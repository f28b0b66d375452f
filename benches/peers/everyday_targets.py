#!/usr/bin/env python3
"""Compares our everyday rows with CUDA's rows from the same run.

usage: everyday_targets.py PATTERN CSV...
Prints each ratio. Exits 1 if a row is incorrect or below its target, or if PATTERN matches a workload that is missing.
"""
import csv
import re
import sys
from collections import defaultdict
from math import isnan, nan
from statistics import geometric_mean

MATH_WORKLOADS = "exp_f32 ln_f32 sin_f32 pow_f32 tanh_f32 atan2_f32 exp_f64 ln_f64 sin_f64 pow_f64".split()
ALGORITHM_SPEEDUPS = {
    "scan_u32": (1.5, 1.5, 1.0),
    "scan_f32": (1.5, 1.5, 1.0),
    "select_f32": (2.0, 2.0, 1.0),
    "sort_u32": (2.0, 1.0, 0.9),
    "sort_pairs": (2.0, 1.0, 0.9),
}
OTHER_ALGORITHMS = [f"{name}_{element}" for name in ("scan", "select", "sort") for element in ("u8", "f64", "struct")]
OTHER_ALGORITHMS += ["sort_skewed", "sort_by_u32", "sort_by_struct", "reduce_by_key"]
MIN_SPEEDUPS = {
    "gemv_rows": 1.0,
    "matmul_naive": 2.0,
    "blur_5x5": 1.0,
    "periodic_3d": 1.2,
    "struct_update": 1.0,
    "advection": 0.8,
    "lattice_boltzmann": 0.8,
    "structure_factors": 0.8,
    "runoff_routing": 0.8,
    "backprojection": 0.8,
    "ising_sweep": 0.8,
    "arm_clearance": 0.8,
    "soil_temperature": 0.8,
    "parcel_compactness": 0.8,
    "seismic_semblance": 0.8,
    "radiotherapy_dose": 0.8,
    "cytometry_mixture": 0.8,
    "sinkhorn": 0.8,
    "variogram": 0.8,
    "stereo_matching": 0.8,
    "ising_3d": 0.8,
    "flow_routing": 0.8,
    "vortex_wake": 0.8,
    "minhash": 0.8,
    "trade_bars": 0.8,
    "atomic_counter": 5.0,
    "atomic_float_max": 3.0,
    "atomic_complex": 0.8,
    "float_bins_4096": 0.95,
    "vector_bins": 0.8,
    **dict.fromkeys(MATH_WORKLOADS, 0.95),
    "gemv_teams": 1.1,
    "short_rows_teams": 0.95,
    "long_rows_teams": 1.2,
    "softmax": 0.95,
    "matmul_tiled": 0.95,
    "triangle_pairs": 0.95,
    "skewed_spmv": 0.95,
    **{f"rows_of_{1 << exponent}": 0.9 for exponent in range(1, 25)},
    **{f"{solver}_{side}_host": 1.0 for solver in ("jacobi", "cg") for side in (64, 256, 1024, 2048)},
    "jacobi_64_block": 4.0,
    "jacobi_256_block": 3.0,
    "jacobi_1024_block": 2.0,
    "jacobi_2048_block": 1.2,
    "cg_64_block": 4.0,
    "cg_256_block": 3.0,
    "cg_1024_block": 1.8,
    "cg_2048_block": 1.05,
    **{
        f"{workload}_{size}": target
        for workload, targets in ALGORITHM_SPEEDUPS.items()
        for size, target in zip((10_007, 1_000_003, 1 << 26), targets)
    },
    **{f"{workload}_{size}": 0.8 for workload in OTHER_ALGORITHMS for size in (10_007, 1 << 24)},
}


def select_baselines(rows: dict[str, dict[str, dict[str, str]]]) -> None:
    """Gives a `_block` solver CUDA's `_host` row, and a workload CUB's row if that is faster or incorrect."""
    for workload, peers in list(rows.items()):
        host_peers = rows.get(workload.removesuffix("_block") + "_host", {})
        if "cuda" in host_peers:
            peers["cuda"] = host_peers["cuda"]
        if library_row := rows.pop(f"{workload}_cub", {}).get("cuda"):
            candidates = [library_row, peers.get("cuda", library_row)]
            peers["cuda"] = min(candidates, key=lambda row: (row["ok"], float(row["median_us"])))


def main() -> int:
    pattern, *paths = sys.argv[1:]
    rows = defaultdict(dict, {workload: {} for workload in MIN_SPEEDUPS if re.search(pattern, workload)})
    for path in paths:
        with open(path, newline="") as file:
            for row in csv.DictReader(file):
                rows[row["workload"]][row["peer"]] = row
    select_baselines(rows)

    print(f"{'workload':23} {'omp us':>9} {'CUDA us':>9} {'speedup':>7} {'target':>6}")
    speedups, miss_count = [], 0
    for workload, peers in rows.items():
        omp_time, cuda_time = (float(peers[peer]["median_us"]) if peer in peers else nan for peer in ("omp", "cuda"))
        speedup, target = cuda_time / omp_time, MIN_SPEEDUPS.get(workload, 0)
        faults = [f"WRONG ({peer})" for peer, row in peers.items() if row["ok"] != "1"]
        if isnan(speedup):
            faults.append("MISSING")
        else:
            speedups.append(speedup)
        if speedup < target:
            faults.append("SHORT")
        miss_count += bool(faults)
        print(f"{workload:23} {omp_time:9.1f} {cuda_time:9.1f} {speedup:7.3f} {target or '-':>6}", *faults)
    print(f"geometric mean {geometric_mean(speedups or [nan]):.2f}x; {miss_count} of {len(rows)} short of target")
    return int(miss_count > 0 or not rows)


if __name__ == "__main__":
    sys.exit(main())
