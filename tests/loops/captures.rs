//! Variables that a loop captures from its enclosing scope.

use std::cmp::Ordering;
use std::num::NonZeroU32;
use std::sync::Arc;

crate::test_on_all_backends!(
    scalars_without_clauses_are_captured,
    references_and_smart_pointers_are_dereferenced,
    struct_with_non_plain_field_captures_only_used_fields,
    value_above_kernel_parameter_limit_is_captured,
    closures_and_functions_as_captures_are_callable,
    generic_types_and_lengths_in_trait_method_are_captured,
    enums_with_niches_keep_host_layout,
    inner_bindings_with_outer_names_shadow_them,
    bindings_of_each_pattern_kind_are_captured,
    variables_in_macro_arguments_are_captured,
    region_in_macro_expansion_respects_hygiene,
    zero_sized_types_and_empty_arrays_are_captured,
    captured_array_in_body_supports_slice_methods,
    index_rebound_by_macro_or_cfg_reads_correct_element,
    loop_variable_shadowed_by_macro_or_pattern_reads_correct_element,
    elements_of_one_array_have_one_address,
    inner_loop_iterates_over_short_captured_array,
);

#[omp::offload]
fn scalars_without_clauses_are_captured() {
    let (a, k, flag, letter, wide, pair) = (2.0, 3, true, 'é', 1u128 << 100, (1u8, -2.5));
    let mut y = [0.0; 40];
    #[omp::target_parallel_for]
    for i in 0..40 {
        if flag && letter.len_utf8() == 2 {
            y[i] = a * (i * k) as f64 + (wide >> 99) as f64 + f64::from(pair.0) + pair.1;
        }
    }
    assert_eq!(y, std::array::from_fn(|i| 6.0 * i as f64 + 0.5));
}

#[omp::offload]
fn references_and_smart_pointers_are_dereferenced() {
    fn sum_captures(
        a: &i32,
        b: &mut i32,
        x: &&[i32],
        shared: &Arc<Vec<i32>>,
        y: &mut &mut Vec<i32>,
    ) {
        let (boxed, slice): (_, Arc<[i32]>) = (Box::new(1000), [10_000; 3].into());
        #[omp::target_parallel_for]
        for i in 0..y.len() {
            y[i] = a + *b + x[i] + shared[i] + *boxed + slice[i];
        }
    }
    let mut y = vec![0; 3];
    sum_captures(&1, &mut 2, &&[10, 20, 30][..], &Arc::new(vec![100; 3]), &mut &mut y);
    assert_eq!(y, [11_113, 11_123, 11_133]);
}

struct Grid {
    u: Vec<f64>,
    next: Vec<f64>,
}

#[derive(Clone, Copy)]
struct Settings {
    dt: f64,
    weights: [f64; 2],
}

impl Settings {
    fn weight(&self, i: usize) -> f64 {
        self.weights[i % 2]
    }
}

struct Simulation {
    name: String,
    grid: Grid,
    settings: Settings,
}

#[omp::offload]
impl Simulation {
    const SOURCE: f64 = 100.0;

    fn step(&mut self) {
        #[omp::target_parallel_for]
        for i in 1..self.grid.u.len() {
            let slope = self.grid.u[i] - self.grid.u[i - 1];
            self.grid.next[i] = self.settings.dt * self.settings.weight(i) * slope + Self::SOURCE;
        }
    }
}

fn struct_with_non_plain_field_captures_only_used_fields() {
    let grid = Grid { u: vec![0.0, 2.0, 6.0], next: vec![-1.0; 3] };
    let settings = Settings { dt: 0.5, weights: [1.0, 3.0] };
    let mut simulation = Simulation { name: "stays on the host".into(), grid, settings };
    simulation.step();
    assert_eq!(simulation.grid.next, [-1.0, 103.0, 102.0]);
    assert_eq!(simulation.name, "stays on the host");
}

#[omp::offload]
fn value_above_kernel_parameter_limit_is_captured() {
    #[derive(Clone, Copy)]
    struct Table([u64; 1000]);
    #[derive(Clone, Copy)]
    #[repr(align(128))]
    struct Aligned(u64);
    impl Table {
        fn get(&self, i: usize) -> u64 {
            self.0[i]
        }
    }
    let table = Table(std::array::from_fn(|i| i as u64));
    let (array, aligned) = ([2u64; 2000], Aligned(5));
    let (mut sum, mut misalignment) = (0, 0);
    #[omp::target_parallel_for(reduction(+: sum) reduction(|: misalignment))]
    for i in 0..1000 {
        let reference = &aligned;
        sum += table.get(i) + array[2 * i] + reference.0;
        misalignment |= std::ptr::from_ref(reference).addr() % 128;
    }
    assert_eq!((sum, misalignment), (499_500 + 7000, 0));
}

#[omp::offload]
fn map_in_place<T: omp::Plain>(y: &mut [T], function: impl Fn(T) -> T + omp::Plain) {
    #[omp::target_parallel_for]
    for y in y.iter_mut() {
        *y = function(*y);
    }
}

fn closures_and_functions_as_captures_are_callable() {
    let (mut y, shift) = ([1.0, 4.0, 9.0], 10.0);
    map_in_place(&mut y, f64::sqrt);
    let add = move |x| x + shift;
    map_in_place(&mut y, move |x| add(add(x)));
    assert_eq!(y, [21.0, 22.0, 23.0]);
}

trait Shape: omp::Plain {
    fn area(&self) -> u32;

    #[omp::offload]
    fn sum_areas<const N: usize>(shapes: &[Self], weights: [u32; N]) -> u32 {
        let mut sum = 0;
        #[omp::target_parallel_for(reduction(+: sum))]
        for i in 0..shapes.len() {
            sum += shapes[i].area() * weights[i % N];
        }
        sum
    }
}

impl Shape for u8 {
    fn area(&self) -> u32 {
        u32::from(*self).pow(2)
    }
}

impl Shape for (u32, u32) {
    fn area(&self) -> u32 {
        self.0 * self.1
    }
}

fn generic_types_and_lengths_in_trait_method_are_captured() {
    assert_eq!(Shape::sum_areas(&[1u8, 2, 3], [1, 10]), 50);
    assert_eq!(Shape::sum_areas(&[1u8, 2, 3], [1; 100]), 14);
    assert_eq!(Shape::sum_areas(&[(2, 3), (4, 5)], [2]), 52);
}

#[omp::offload]
fn enums_with_niches_keep_host_layout() {
    #[derive(Clone, Copy, Debug, PartialEq)]
    enum Cell {
        Empty,
        Flag(bool),
        Order(Ordering),
        Count(Option<NonZeroU32>),
        Wide { low: u8, high: u128 },
    }
    fn transform(cell: Cell, fallback: Cell) -> Cell {
        match cell {
            Cell::Empty => fallback,
            Cell::Flag(flag) => Cell::Order(flag.cmp(&true)),
            Cell::Order(order) => Cell::Count(NonZeroU32::new((order as i32 + 1) as u32)),
            Cell::Count(count) => Cell::Flag(count.is_none()),
            Cell::Wide { low, high } => Cell::Wide { low: high as u8, high: u128::from(low) << 90 },
        }
    }
    let mut cells = vec![Cell::Empty, Cell::Wide { low: 3, high: 260 }];
    cells.extend([false, true].map(Cell::Flag));
    cells.extend([Ordering::Less, Ordering::Equal, Ordering::Greater].map(Cell::Order));
    cells.extend([0, 1, u32::MAX].map(|count| Cell::Count(NonZeroU32::new(count))));
    let fallback = Cell::Count(None);
    let expected: Vec<_> = cells.iter().map(|&cell| transform(cell, fallback)).collect();
    #[omp::target_parallel_for]
    for i in 0..cells.len() {
        cells[i] = transform(cells[i], fallback);
    }
    assert_eq!(cells, expected);
}

#[omp::offload]
fn inner_bindings_with_outer_names_shadow_them() {
    struct Pair {
        a: usize,
        b: usize,
    }
    let (a, b, i, text) = (1, 20, 1000, String::from("never captured"));
    let (mut y, mut sum) = ([0; 4], 0);
    #[omp::target_parallel_for(reduction(+: sum))]
    for i in 0..4 {
        let pair = Pair { a, b };
        let a = a + 1;
        let text = |b: usize| a * b;
        let b = match Some(300) {
            Some(b) if b > 0 => b,
            _ => b,
        };
        {
            let (mut y, mut sum) = ([0; 2], 0);
            y[1] = 5;
            sum *= y[1];
            assert!(sum == 0);
        }
        y[i] = pair.a + pair.b + text(i) + b;
        sum += i;
    }
    assert_eq!((y, sum, i, text.len()), ([321, 323, 325, 327], 6, 1000, 14));
}

#[omp::offload]
fn bindings_of_each_pattern_kind_are_captured() {
    #[allow(non_snake_case)]
    fn run((a, _): (u32, u32), [b, ..]: [u32; 2], N: usize, r#type: Option<u32>) -> u32 {
        let (mut sum, deferred);
        (sum, deferred) = (0, 1000);
        let Some(c) = r#type else { return 0 };
        if let Some(d @ 1..) = r#type {
            for e in std::iter::once(10_000) {
                let mut add = |f: u32| {
                    #[omp::target_parallel_for(reduction(+: sum))]
                    for _ in 0..N {
                        sum += a + b + c + d + e + f + deferred + r#type.unwrap() * N as u32;
                    }
                };
                add(100_000);
            }
        }
        sum
    }
    assert_eq!(run((1, 0), [2, 0], 2, Some(10)), 2 * 111_043);
}

#[omp::offload]
fn variables_in_macro_arguments_are_captured() {
    macro_rules! square {
        ($x:expr) => {
            $x * $x
        };
    }
    macro_rules! apply_weight {
        ($x:expr => by $weight:expr) => {
            $x * $weight
        };
    }
    let (x, limit, settings) = ([1, 2, 3], 9, (2, String::new()));
    let mut y = [0; 3];
    #[omp::target_parallel_for]
    for i in 0..3 {
        assert!(x[i] < limit, "{} is not below {limit} in {x:?}, {:limit$}", x[i], settings.0);
        assert_ne!(x[i], limit);
        debug_assert!(matches!(x[i], small if small < limit));
        y[i] = square!(x[i]) + apply_weight!(x[i] => by settings.0);
    }
    assert_eq!(y, [3, 8, 15]);
}

macro_rules! define_elementwise {
    ($name:ident, |$x:ident, $a:ident| $value:expr) => {
        #[omp::offload]
        fn $name(y: &mut [i32], $a: i32) {
            let x = 1000;
            #[omp::target_parallel_for]
            for i in 0..y.len() {
                let $x = y[i];
                y[i] = $value + x;
            }
        }
    };
}
define_elementwise!(scale, |v, a| v * a);
define_elementwise!(shift, |v, by| v - by);

fn region_in_macro_expansion_respects_hygiene() {
    let mut y = [1, 2, 3];
    scale(&mut y, 2);
    shift(&mut y, 1);
    assert_eq!(y, [2001, 2003, 2005]);
}

#[omp::offload]
fn zero_sized_types_and_empty_arrays_are_captured() {
    let (units, empty, mut outputs) = (vec![(); 50], Vec::<u64>::new(), vec![(); 50]);
    let mut count = 0;
    #[omp::target_parallel_for(reduction(+: count))]
    for i in 0..units.len() {
        outputs[i] = units[i];
        count += 1 + empty.iter().sum::<u64>() + empty.get(i).unwrap_or(&0);
    }
    assert_eq!(count, 50);
}

#[omp::offload]
fn captured_array_in_body_supports_slice_methods() {
    fn rank(sorted: &[u32], value: u32) -> usize {
        sorted.partition_point(|&other| other < value)
    }
    let sorted: Vec<u32> = (0..100).map(|i| i * i).collect();
    let mut results = [(0, None, 0); 50];
    #[omp::target_parallel_for]
    for i in 0..50 {
        let value = i as u32;
        let previous_sum = sorted[..i].iter().rev().take(2).sum::<u32>();
        results[i] = (rank(&sorted, value), sorted.binary_search(&value).ok(), previous_sum);
    }
    assert_eq!([results[9], results[10]], [(3, Some(3), 113), (4, None, 145)]);
}

#[omp::offload]
fn index_rebound_by_macro_or_cfg_reads_correct_element() {
    macro_rules! advance {
        ($index:ident) => {
            let $index = $index + 9000;
        };
    }
    let (x, mut sum) = (Vec::from_iter(0..10_000), 0);
    #[omp::target_parallel_for(reduction(+: sum))]
    for i in 0..2 {
        advance!(i);
        sum += x[i];
    }
    #[omp::target_parallel_for(reduction(+: sum))]
    for i in 0..2 {
        let j = 5000 + i;
        #[cfg(any())]
        let j = i;
        sum += x[j];
    }
    assert_eq!(sum, 28_002);
}

#[omp::offload]
#[allow(non_snake_case)]
fn loop_variable_shadowed_by_macro_or_pattern_reads_correct_element() {
    macro_rules! with_last_index {
        ([$index:ident], $value:expr) => {{
            let $index = 9999;
            $value
        }};
    }
    let (x, mut sum) = (Vec::from_iter(0..10_000), 0);
    #[omp::target_parallel_for(reduction(+: sum))]
    for i in 0..2 {
        let j = i;
        sum += x[j] + with_last_index!([j], x[j]);
    }
    #[omp::target_parallel_for(reduction(+: sum))]
    for I in 0..2usize {
        if let Some(I) = I.checked_add(5000) {
            sum += x[I];
        }
    }
    assert_eq!(sum, 1 + 2 * 9999 + 10_001);
}

#[test]
#[omp::offload]
fn host_capture_larger_than_stack_is_borrowed() {
    #[derive(Clone, Copy)]
    struct Table([u8; 8 << 20]);

    impl Table {
        fn lookup(&self, i: usize) -> u8 {
            self.0[i]
        }
    }

    static TABLE: std::sync::Mutex<Table> = std::sync::Mutex::new(Table([0; 8 << 20]));
    let (table, mut y) = (&mut *TABLE.lock().unwrap(), [0; 3]);
    table.0[1] = 7;
    #[omp::parallel_for]
    for i in 0..3 {
        y[i] = table.lookup(i);
    }
    assert_eq!(y, [0, 7, 0]);
}

#[omp::offload]
fn elements_of_one_array_have_one_address() {
    let (bodies, array, mut counts) = (vec![(0, 0); 4], [(0, 0); 4], [0; 3]);
    #[omp::target_parallel_for(reduction(+: counts[0]))]
    for first in &bodies {
        for second in &bodies {
            counts[0] += usize::from(!std::ptr::eq(first, second));
        }
    }
    #[omp::target_parallel_for(reduction(+: counts[1]))]
    for first in &array {
        for second in &array {
            counts[1] += usize::from(!std::ptr::eq(first, second));
        }
    }
    for first in &bodies {
        #[omp::parallel_for(reduction(+: counts[2]))]
        for second in &bodies {
            counts[2] += usize::from(!std::ptr::eq(first, second));
        }
    }
    assert_eq!(counts, [12; 3]);
}

#[omp::offload]
fn inner_loop_iterates_over_short_captured_array() {
    let (weights, mut y) = ([1.0, 2.0], [0.0; 4]);
    #[omp::target_teams_distribute]
    for team in 0..2 {
        #[omp::parallel_for]
        for (j, weight) in weights.iter().enumerate() {
            y[team * 2 + j] = *weight;
        }
    }
    assert_eq!(y, [1.0, 2.0, 1.0, 2.0]);
}
