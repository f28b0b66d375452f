#![allow(unused)]

fn scale_value(value: usize) -> usize {
    2 * value
}

#[omp::offload]
fn hide_function(offset: usize, y: &mut [usize]) {
    let get_value = |i: usize| scale_value(i) + offset;
    #[omp::target_parallel_for]
    for i in 0..y.len() {
        use std::convert::identity as scale_value;
        y[i] = get_value(i);
    }
}

#[omp::offload]
fn redefine_macro(offset: usize, y: &mut [usize]) {
    macro_rules! get_factor { () => { 2 }; }
    let get_value = |i: usize| i * get_factor!() + offset;
    macro_rules! get_factor { () => { 3 }; }
    #[omp::target_parallel_for]
    for i in 0..y.len() {
        y[i] = get_value(i);
    }
}

#[omp::offload]
fn import_trait(offset: usize, y: &mut [usize]) {
    let get_value = |i: usize| i.max(offset);
    #[omp::target_parallel_for]
    for i in 0..y.len() {
        use std::ops::Add as _;
        y[i] = get_value(i);
    }
}

macro_rules! declare {
    ($name:ident, $value:expr) => { let $name = $value; };
}

#[omp::offload]
fn declare_variable(offset: usize, y: &mut [usize]) {
    let get_value = |i: usize| i + offset;
    declare!(offset, 50);
    #[omp::target_parallel_for]
    for i in 0..y.len() {
        y[i] = get_value(i);
    }
}

#[omp::offload]
fn declare_closure(offset: usize, y: &mut [usize]) {
    let get_value = |i: usize| i + offset;
    declare!(get_value, |i: usize| i + 100);
    #[omp::target_parallel_for]
    for i in 0..y.len() {
        y[i] = get_value(i);
    }
}

fn main() {}
