use std::ops::{Index, IndexMut};

#[derive(Clone, Copy)]
struct Vector([f32; 2]);

impl Vector {
    fn len(&self) -> f32 {
        self[0].hypot(self[1])
    }
}

impl Index<usize> for Vector {
    type Output = f32;

    fn index(&self, axis: usize) -> &f32 {
        &self.0[axis]
    }
}

impl IndexMut<usize> for Vector {
    fn index_mut(&mut self, axis: usize) -> &mut f32 {
        &mut self.0[axis]
    }
}

#[omp::offload]
fn scale(points: &mut [Vector]) {
    #[omp::target_parallel_for]
    for i in 0..points.len() {
        points[i][0] /= points[0].len() as f32;
    }
}

fn main() {}
