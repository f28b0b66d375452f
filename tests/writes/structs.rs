//! Writes through the methods and the `IndexMut` of a user's struct.

use crate::common::{assert_panics, is_on_gpu, is_on_host};
use omp::__private::take_transfer_stats;
use omp::Buffer;
use std::ops::{Index, IndexMut};

crate::test_on_all_backends!(
    index_mut_of_own_type_matches_serial,
    mutable_method_assembles_sparse_matrix,
    method_beside_field_write_matches_serial,
    method_named_like_lookup_beside_field_write_is_called,
    struct_conflict_panics_with_field_name,
    change_of_other_field_panics,
    discarded_call_of_shared_method_only_reads,
    method_writes_sections_of_its_buffers,
);

#[derive(omp::Map)]
pub struct Vector {
    pub values: Buffer<u32>,
}

impl Index<usize> for Vector {
    type Output = u32;

    fn index(&self, index: usize) -> &u32 {
        &self.values[index]
    }
}

impl IndexMut<usize> for Vector {
    fn index_mut(&mut self, index: usize) -> &mut u32 {
        &mut self.values[index]
    }
}

#[derive(omp::Map)]
struct Grid {
    width: usize,
    cells: Buffer<u32>,
}

impl Index<(usize, usize)> for Grid {
    type Output = u32;

    fn index(&self, (y, x): (usize, usize)) -> &u32 {
        &self.cells[y * self.width + x]
    }
}

impl IndexMut<(usize, usize)> for Grid {
    fn index_mut(&mut self, (y, x): (usize, usize)) -> &mut u32 {
        &mut self.cells[y * self.width + x]
    }
}

impl Grid {
    fn get_left(&self, y: usize, x: usize) -> u32 {
        self[(y, x - 1)]
    }

    fn widen(&mut self, amount: usize) {
        self.width += amount;
    }
}

fn double_cell(grid: &mut Grid, y: usize, x: usize) {
    grid[(y, x)] *= 2;
}

#[omp::offload]
fn index_mut_of_own_type_matches_serial() {
    let mut grid = Grid { width: 8, cells: Buffer::filled(0, 40) };
    #[omp::target_parallel_for(collapse(2))]
    for y in 0..5 {
        for x in 0..8 {
            grid[(y, x)] = (8 * y + x) as u32;
        }
    }
    #[omp::target_parallel_for(collapse(2))]
    for y in 0..5 {
        for x in 0..grid.width {
            if x % 2 == 1 {
                grid[(y, x)] = grid.get_left(y, x);
            }
        }
    }
    #[omp::target_parallel_for]
    for y in 0..5 {
        (0..grid.width).for_each(|x| double_cell(&mut grid, y, x));
    }
    let reference = &mut grid;
    // SAFETY: each iteration writes its own row.
    #[omp::target_parallel_for(unsafe(shared(reference)))]
    for y in 0..5 {
        reference[(y, 0)] += 1;
    }
    let expected = (0..40).map(|index| 2 * (index & !1) + u32::from(index % 8 == 0));
    assert_eq!(grid.cells, Vec::from_iter(expected));
}

#[derive(omp::Map)]
struct SparseMatrix {
    row_starts: Buffer<usize>,
    columns: Buffer<usize>,
    values: Buffer<f64>,
}

impl SparseMatrix {
    fn add_entry(&mut self, row: usize, column: usize, value: f64) {
        let mut entries = self.row_starts[row]..self.row_starts[row + 1];
        let entry = entries.find(|&entry| self.columns[entry] == column).unwrap();
        self.values[entry] += value;
    }
}

#[omp::offload]
fn assemble_color(matrix: &mut SparseMatrix, elements: &Buffer<[usize; 2]>) {
    #[omp::target_parallel_for]
    for nodes in elements {
        for a in 0..2 {
            for b in 0..2 {
                matrix.add_entry(nodes[a], nodes[b], if a == b { 1.0 } else { -1.0 });
            }
        }
    }
}

fn mutable_method_assembles_sparse_matrix() {
    let n = 50usize;
    let columns = (0..n).flat_map(|row| row.saturating_sub(1)..(row + 2).min(n));
    let mut matrix = SparseMatrix {
        row_starts: (0..=n).map(|row| (3 * row).saturating_sub(1).min(3 * n - 2)).collect(),
        columns: columns.collect(),
        values: Buffer::filled(0.0, 3 * n - 2),
    };
    let colors =
        [0, 1].map(|color| (color..n - 1).step_by(2).map(|node| [node, node + 1]).collect());
    take_transfer_stats();
    for _ in 0..3 {
        colors.iter().for_each(|elements| assemble_color(&mut matrix, elements));
    }
    let omits_checks = (is_on_gpu() || is_on_host()) && !cfg!(debug_assertions);
    assert_eq!(take_transfer_stats().unchecked_launch_count, if omits_checks { 4 } else { 0 });
    assert_eq!(matrix.values[..5], [3.0, -3.0, -3.0, 6.0, -3.0]);
    assert_eq!(matrix.values.iter().sum::<f64>(), 0.0);

    // The first element's last entry moves to a position that its row does not have.
    matrix.columns[3] = 7;
    assert_panics("", || assemble_color(&mut matrix, &colors[0]));
}

#[derive(omp::Map)]
struct Chain {
    stiffness: f64,
    positions: Buffer<f64>,
    forces: [Buffer<f64>; 2],
}

#[omp::offload]
impl Chain {
    fn list_neighbors(&self, i: usize) -> impl Iterator<Item = usize> + use<> {
        i.saturating_sub(1)..(i + 2).min(self.positions.len())
    }

    fn compute_forces(&mut self) {
        #[omp::target_parallel_for]
        for i in 0..self.positions.len() {
            for j in self.list_neighbors(i) {
                self.forces[usize::from(j > i)][i] +=
                    self.stiffness * (self.positions[j] - self.positions[i]);
            }
        }
    }
}

fn method_beside_field_write_matches_serial() {
    let forces = [(); 2].map(|()| Buffer::filled(0.0, 4));
    let mut chain = Chain { stiffness: 2.0, positions: [0.0, 1.0, 4.0, 9.0].into(), forces };
    chain.compute_forces();
    assert_eq!(chain.forces, [[0.0, -2.0, -6.0, -10.0], [2.0, 6.0, 10.0, 0.0]].map(Buffer::from));
}

#[omp::offload]
fn struct_conflict_panics_with_field_name() {
    let mut grid = Grid { width: 2, cells: Buffer::filled(0, 5) };
    assert_panics("two iterations access element 2 of `cells`", || {
        #[omp::target_parallel_for(collapse(2))]
        for y in 0..2 {
            for x in 0..3 {
                grid[(y, x)] = 1;
            }
        }
    });
    assert_panics("of `cells`", || {
        #[omp::target_parallel_for]
        for y in 0..2 {
            grid[(y, 0)] = grid.cells.iter().sum();
        }
    });
}

#[omp::offload]
fn change_of_other_field_panics() {
    let mut grid = Grid { width: 2, cells: Buffer::filled(0, 4) };
    assert_panics("an iteration changed a field", || {
        #[omp::target_parallel_for]
        for i in 0..4 {
            grid.widen(i / 3);
        }
    });
    assert_eq!(grid.width, 2);
}

#[derive(Clone, Copy)]
struct Limit(usize);

impl Limit {
    fn check_index(&self, index: usize) {
        assert!(index < self.0, "the index exceeds the limit");
    }
}

#[omp::offload]
fn discarded_call_of_shared_method_only_reads() {
    let run = |limit: &mut Limit| {
        let mut copy = Limit(9);
        copy.0 += 1;
        #[omp::target_parallel_for]
        for i in 0..4 {
            copy.check_index(i);
            limit.check_index(i);
        }
    };
    run(&mut Limit(4));
    assert_panics("exceeds the limit", || run(&mut Limit(3)));
}

#[derive(omp::Map)]
struct Signal {
    current: Buffer<u32>,
    next: Buffer<u32>,
}

impl Signal {
    fn get(&self, index: usize) -> u32 {
        self.current[index % self.current.len()]
    }
}

#[omp::offload]
fn method_named_like_lookup_beside_field_write_is_called() {
    let mut signal = Signal { current: Buffer::from([1, 2, 3]), next: Buffer::filled(0, 3) };
    #[omp::target_parallel_for]
    for i in 0..3 {
        signal.next[i] = signal.get(i + 1);
    }
    assert_eq!(signal.next, [2, 3, 1]);
}

impl Grid {
    fn write_row(&mut self, y: usize, row: &[u32]) {
        self.cells.write(y * self.width..(y + 1) * self.width, row);
    }

    fn clear_cells(&mut self) {
        self.cells.fill(0);
    }
}

#[omp::offload]
fn method_writes_sections_of_its_buffers() {
    let mut grid = Grid { width: 2, cells: Buffer::filled(9, 4) };
    #[omp::target_parallel_for]
    for y in 0..2 {
        grid.write_row(y, &[y as u32, 7]);
    }
    assert_eq!(grid.cells, [0, 7, 1, 7]);
    assert_panics("of `cells`", || {
        #[omp::target_parallel_for]
        for _ in 0..2 {
            grid.clear_cells();
        }
    });
}
