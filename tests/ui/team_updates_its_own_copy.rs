#[omp::offload]
fn field(y: &mut [u32]) {
    #[omp::target_teams_distribute]
    for i in 0..100 {
        let mut pair = (0, 0);
        #[omp::parallel_for]
        for j in 0..8 {
            #[omp::atomic]
            pair.0 += j;
        }
        y[i] = pair.0;
    }
}

#[omp::offload]
fn reference(y: &mut [u32]) {
    #[omp::target_teams_distribute]
    for i in 0..100 {
        let total = &mut y[i];
        #[omp::parallel_for]
        for j in 0..8 {
            #[omp::atomic]
            *total += j;
        }
    }
}

fn main() {}
