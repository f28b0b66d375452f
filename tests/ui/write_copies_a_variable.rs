#[omp::offload]
fn copied(mut a: [i32; 4], b: &mut [i32; 4]) {
    #[omp::target]
    {
        (a[0], b[0]) = (9, 9);
        let (mut first, mut second) = (a, *b);
        (first[1], second[1]) = (0, 0);
    }
}

#[omp::offload]
fn moved_into_a_closure(mut sum: usize, mut a: [usize; 4]) {
    #[omp::target_parallel_for(reduction(+: sum))]
    for i in 0..100 {
        (0..i).for_each(move |k| sum += k);
    }
    #[omp::target_data(map(tofrom: a))]
    {
        (0..4).for_each(move |k| a[k] = 1);
    }
}

fn main() {}
