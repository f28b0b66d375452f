use std::cell::RefMut;

#[omp::offload]
fn swapped(mut a: RefMut<'_, Vec<u32>>, mut b: RefMut<'_, Vec<u32>>) {
    #[omp::target_data(map(tofrom: a, b))]
    {
        std::mem::swap(&mut a, &mut b);
    }
}

#[omp::offload]
fn scalar(mut angle: RefMut<'_, f64>, mut size: f64) {
    #[omp::target]
    {
        *angle -= 10.0;
        size = angle.abs();
    }
}

fn main() {}
