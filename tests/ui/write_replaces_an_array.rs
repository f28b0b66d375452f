#[omp::offload]
fn swapped(mut u: Vec<f64>, mut v: Vec<f64>) {
    #[omp::target]
    {
        v[0] = u[0];
        std::mem::swap(&mut u, &mut v);
    }
}

#[omp::offload]
fn assigned(mut u: Vec<f64>, mut v: Vec<f64>) {
    #[omp::target]
    {
        v[0] = u[0];
        (u, v) = (v, u);
    }
}

fn exchange<T>(a: &mut T, b: &mut T) {
    std::mem::swap(a, b);
}

#[omp::offload]
fn by_a_function(mut u: Vec<f64>, mut v: Vec<f64>) {
    #[omp::target]
    {
        v[0] = u[0];
        exchange(&mut u, &mut v);
    }
}

#[omp::offload]
fn by_a_team(mut u: Vec<f64>, mut v: Vec<f64>) {
    #[omp::target]
    {
        #[omp::parallel_for]
        for i in 0..2 {
            v[i] = u[i];
        }
        exchange(&mut u, &mut v);
    }
}

fn main() {}
