//! The directives, and the items that exist for them.
//!
//! Their examples need this crate's macros, so the summaries and examples are on the re-exports.
//! rustdoc appends each item's own comment.

/// Expands the directives inside a `fn`, an `impl`, a `trait` or an inline `mod`.
///
/// ```
/// struct Signal(Vec<f32>);
///
/// #[omp::offload]
/// impl Signal {
///     fn scale_samples(&mut self, factor: f32) {
///         #[omp::target_parallel_for]
///         for sample in &mut self.0 {
///             *sample *= factor;
///         }
///     }
/// }
///
/// let mut signal = Signal(vec![1.0, 2.0]);
/// signal.scale_samples(3.0);
/// assert_eq!(signal.0, [3.0, 6.0]);
/// ```
pub use omp_macros::offload;

/// Makes a library's function callable from other crates' regions.
///
/// ```
/// #[omp::declare_target]
/// pub fn compute_kinetic_energy(mass: f64, speed: f64) -> f64 {
///     0.5 * mass * speed * speed
/// }
///
/// assert_eq!(compute_kinetic_energy(2.0, 3.0), 9.0);
/// ```
pub use omp_macros::declare_target;

/// On a `for` loop: all the teams and threads of a device share it.
///
/// What the body names is copied to the device, and the arrays that it writes are copied back.
/// An iteration may write only elements that no other uses, or the loop panics.
///
/// | Clause | Effect |
/// |---|---|
/// | `reduction(+: a, b)` | Combines the threads' updates, by `+`, `*`, `min`, `max`, a bitwise or logical operator, or a [`Reduction`](crate::Reduction). |
/// | `collapse(n)` | Shares the iterations of `n` nested loops. |
/// | `num_teams(n)`, `num_threads(n)`, `thread_limit(n)` | Set the launch configuration. |
/// | `schedule(static, n)` | Assigns chunks of `n` iterations to the threads. |
/// | `device(n)` | Chooses the device. |
/// | `if(c)`, `if(target: c)` | If `c` is false, runs on one host thread, or on all of them. |
/// | `map(tofrom: a)` | Says that a method writes `a`, which a macro cannot see. |
/// | `nowait` | Queues the loop, which may write only [`Buffer`](crate::Buffer)s. |
/// | `fp(contract)` | Allows fused multiply-add. |
/// | `unsafe(shared(a))` | Removes the check for races on `a`. |
///
/// ```
/// #[omp::offload]
/// fn main() {
///     let (x, mut y, mut sum) = (vec![1.0, 2.0, 3.0], vec![0.0; 3], 0.0);
///     #[omp::target_parallel_for(reduction(+: sum))]
///     for i in 0..x.len() {
///         y[i] = 2.0 * x[i];
///         sum += x[i];
///     }
///     assert_eq!((y, sum), (vec![2.0, 4.0, 6.0], 6.0));
/// }
/// ```
pub use omp_macros::target_parallel_for;

/// Another name for [`macro@target_parallel_for`].
///
/// ```
/// #[omp::offload]
/// fn main() {
///     let mut squares = [0; 4];
///     #[omp::target_teams_distribute_parallel_for]
///     for i in 0..4 {
///         squares[i] = i * i;
///     }
///     assert_eq!(squares, [0, 1, 4, 9]);
/// }
/// ```
pub use omp_macros::target_teams_distribute_parallel_for;

/// On a `for` loop: the host's threads share it or, in a teams region, that team's. Inside
/// another parallel loop it is serial.
///
/// ```
/// #[omp::offload]
/// fn main() {
///     let mut labels = vec![String::new(); 3];
///     #[omp::parallel_for]
///     for (i, label) in labels.iter_mut().enumerate() {
///         *label = format!("cell {i}");
///     }
///     assert_eq!(labels[2], "cell 2");
/// }
/// ```
pub use omp_macros::parallel_for;

/// On a `for` loop: each iteration is run by one team, as serial code with
/// [`macro@parallel_for`] loops in it.
///
/// ```
/// #[omp::offload]
/// fn main() {
///     let (matrix, mut row_sums) = ([1, 2, 3, 4, 5, 6], [0; 2]);
///     #[omp::target_teams_distribute]
///     for row in 0..2 {
///         let mut sum = 0;
///         #[omp::parallel_for(reduction(+: sum))]
///         for column in 0..3 {
///             sum += matrix[row * 3 + column];
///         }
///         row_sums[row] = sum;
///     }
///     assert_eq!(row_sums, [6, 15]);
/// }
/// ```
pub use omp_macros::target_teams_distribute;

/// On a block: each team of a device runs it.
///
/// ```
/// #[omp::offload]
/// fn main() {
///     let mut team_count = 0;
///     #[omp::target_teams(num_teams(4) reduction(+: team_count))]
///     {
///         team_count += 1;
///     }
///     assert_eq!(team_count, 4);
/// }
/// ```
pub use omp_macros::target_teams;

/// On a `for` loop in [`macro@target_teams`]: the threads of all the teams share it.
///
/// ```
/// #[omp::offload]
/// fn main() {
///     let mut y = vec![0; 100];
///     #[omp::target_teams(num_teams(4))]
///     {
///         #[omp::distribute_parallel_for]
///         for i in 0..100 {
///             y[i] = 2 * i;
///         }
///     }
///     assert_eq!(y[99], 198);
/// }
/// ```
pub use omp_macros::distribute_parallel_for;

/// On a block: each thread of the team, or of the host, runs it.
///
/// ```
/// #[omp::offload]
/// fn main() {
///     let mut sum = 0;
///     #[omp::parallel(num_threads(3) reduction(+: sum))]
///     {
///         sum += omp::get_thread_num();
///     }
///     assert_eq!(sum, 0 + 1 + 2);
/// }
/// ```
pub use omp_macros::parallel;

/// On a block: a device runs it once. The block may assign what it captures, and its
/// [`macro@parallel_for`] loops may use the whole device.
///
/// ```
/// #[omp::offload]
/// fn main() {
///     let (mut x, mut step_count) = (vec![8.0, 4.0], 0);
///     #[omp::target]
///     {
///         while x[0] > 1.0 {
///             #[omp::parallel_for]
///             for i in 0..x.len() {
///                 x[i] *= 0.5;
///             }
///             step_count += 1;
///         }
///     }
///     assert_eq!((x, step_count), (vec![1.0, 0.5], 3));
/// }
/// ```
pub use omp_macros::target;

/// On a block: keeps the arrays of its `map` clauses on the device until the block ends.
///
/// ```
/// #[omp::offload]
/// fn main() {
///     let (velocities, mut positions) = (vec![1.0, 2.0], vec![0.0; 2]);
///     #[omp::target_data(map(to: velocities) map(tofrom: positions))]
///     {
///         for _ in 0..10 {
///             #[omp::target_parallel_for]
///             for i in 0..positions.len() {
///                 positions[i] += velocities[i];
///             }
///         }
///     }
///     assert_eq!(positions, [10.0, 20.0]);
/// }
/// ```
pub use omp_macros::target_data;

/// Transfers parts of [`Buffer`](crate::Buffer)s, or of the arrays of a [`macro@target_data`] block,
/// early. It takes `to`, `from`, `device` and `if`.
///
/// ```
/// #[omp::offload]
/// fn main() {
///     let mut x = omp::Buffer::from(vec![1; 100]);
///     omp::target_update!(to(x));
///     #[omp::target_parallel_for]
///     for i in 0..x.len() {
///         x[i] += i;
///     }
///     omp::target_update!(from(x[..2]));
///     assert_eq!(x[..2], [1, 2]);
/// }
/// ```
pub use omp_macros::target_update;

/// On `p op= v`, `p = p.min(v)`, `p = p.max(v)` or `p = v`: makes that update of an array
/// element or of a captured variable atomic.
///
/// With `capture`, on `{ v = p; p += 1; }` in either order: makes the two statements one step.
///
/// ```
/// #[omp::offload]
/// fn main() {
///     let (cells, mut counts) = ([2, 0, 2], [0u32; 3]);
///     #[omp::target_parallel_for]
///     for &cell in &cells {
///         #[omp::atomic]
///         counts[cell] += 1;
///     }
///     assert_eq!(counts, [1, 0, 2]);
/// }
/// ```
pub use omp_macros::atomic;

/// Waits for every `nowait` loop that the calling thread has queued, and for any short kernel
/// that is still running after its region has returned.
///
/// ```
/// #[omp::offload]
/// fn main() {
///     let mut x = omp::Buffer::filled(1, 100);
///     #[omp::target_parallel_for(nowait)]
///     for i in 0..x.len() {
///         x[i] += i;
///     }
///     omp::taskwait();
///     assert_eq!(x[99], 100);
/// }
/// ```
pub use omp_runtime::device::queue::taskwait;

/// Lets a region capture a struct or an enum that holds arrays.
///
/// ```
/// #[derive(omp::Map)]
/// struct Polynomial {
///     coefficients: Vec<f64>,
/// }
///
/// impl Polynomial {
///     fn evaluate_at(&self, x: f64) -> f64 {
///         self.coefficients.iter().fold(0.0, |sum, coefficient| sum * x + coefficient)
///     }
/// }
///
/// #[omp::offload]
/// fn main() {
///     let (polynomial, mut y) = (Polynomial { coefficients: vec![1.0, 0.0, 1.0] }, [0.0; 3]);
///     #[omp::target_parallel_for]
///     for i in 0..3 {
///         y[i] = polynomial.evaluate_at(i as f64);
///     }
///     assert_eq!(y, [1.0, 2.0, 5.0]);
/// }
/// ```
pub use omp_macros::Map;

/// A struct that contains arrays and is copied to a device with them, like OpenMP's `declare
/// mapper`. Implement it with `#[derive(omp::Map)]`, and use it as a bound in generic code.
///
/// ```
/// trait Table: omp::Map {
///     fn get_value(&self, index: usize) -> u32;
/// }
///
/// #[derive(omp::Map)]
/// struct DenseTable(Vec<u32>);
///
/// impl Table for DenseTable {
///     fn get_value(&self, index: usize) -> u32 {
///         self.0[index]
///     }
/// }
///
/// #[omp::offload]
/// fn sum_values<T: Table>(table: &T, count: usize) -> u32 {
///     let mut sum = 0;
///     #[omp::target_parallel_for(reduction(+: sum))]
///     for index in 0..count {
///         sum += table.get_value(index);
///     }
///     sum
/// }
///
/// assert_eq!(sum_values(&DenseTable(vec![1, 2, 3]), 3), 6);
/// ```
pub use omp_device::capture::deep_copy::Map;

/// A reduction operator of your own, which a `reduction` clause names by its path.
///
/// ```
/// use omp::Reduction;
///
/// struct Gcd;
///
/// impl Reduction<u32> for Gcd {
///     fn identity() -> u32 {
///         0
///     }
///
///     fn combine(a: u32, b: u32) -> u32 {
///         if b == 0 { a } else { Self::combine(b, a % b) }
///     }
/// }
///
/// #[omp::offload]
/// fn main() {
///     let (numbers, mut divisor) = ([12, 18, 30], Gcd::identity());
///     #[omp::target_parallel_for(reduction(Gcd: divisor))]
///     for &number in &numbers {
///         divisor = Gcd::combine(divisor, number);
///     }
///     assert_eq!(divisor, 6);
/// }
/// ```
pub use omp_device::reduce::operator::Reduction;
