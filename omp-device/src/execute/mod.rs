//! Executes a [`Region`](region::Region): as a kernel, as a team's inner loop, or on the host.

mod chunks;
mod host;
mod inner;
pub mod kernel;
pub mod region;
#[cfg(test)]
mod tests;
mod worksharing;
