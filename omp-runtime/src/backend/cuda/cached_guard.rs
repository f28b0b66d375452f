//! Evaluates a guard once for each of the sizes that a kernel is launched with.

use crate::lock;
use nvptx_guard::{Dimensions, Divisor, Guard};
use std::collections::VecDeque;
use std::sync::{Arc, Mutex};

/// Enough for the levels of a multigrid solver, or the colors of a mesh.
const MAX_EVALUATION_COUNT: usize = 32;

/// A guard's inputs, and its result for them.
pub(super) struct Evaluation {
    pub(super) inputs: Vec<i64>,
    /// `None` if the guard fails.
    pub(super) divisors: Option<Vec<Divisor>>,
}

pub(super) struct CachedGuard {
    pub(super) guard: Guard,
    /// The latest first.
    evaluations: Mutex<VecDeque<Arc<Evaluation>>>,
}

impl CachedGuard {
    pub(super) fn new(guard: Guard) -> Self {
        Self { guard, evaluations: Mutex::default() }
    }

    /// Returns the evaluation for a launch with the general kernel's `parameter`, if the guard holds.
    pub(super) fn evaluate(
        &self,
        parameter: &[u8],
        dimensions: Dimensions,
    ) -> Option<Arc<Evaluation>> {
        let (inputs, mut evaluations) =
            (self.guard.read_inputs(parameter, dimensions), lock(&self.evaluations));
        let index = evaluations.iter().position(|evaluation| evaluation.inputs == inputs);
        let index = index.unwrap_or_else(|| {
            let divisors = self.guard.evaluate(&inputs);
            evaluations.truncate(MAX_EVALUATION_COUNT - 1);
            evaluations.push_front(Arc::new(Evaluation { inputs, divisors }));
            0
        });
        evaluations[index].divisors.is_some().then(|| Arc::clone(&evaluations[index]))
    }
}
