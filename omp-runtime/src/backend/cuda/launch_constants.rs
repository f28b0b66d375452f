//! Writes constants of a launch into a kernel's PTX, so that the driver removes the code that they do
//! not need.

use omp_device::abi::launch::{LaunchConfig, LaunchHeader, WARP_SIZE};
use std::collections::BTreeSet;
use std::mem::offset_of;

/// The values that a kernel is compiled for.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(super) struct LaunchConstants {
    pub(super) teams: Option<TeamConstants>,
    pub(super) flags: Option<FlagValues>,
}

/// The offset in a kernel's parameter of each byte that selects among costly code, such as tiles.
pub(super) struct LaunchFlags(Vec<usize>);

type FlagValues = [u8; MAX_FLAG_COUNT];

const MAX_FLAG_COUNT: usize = 16;
/// A launch of fewer threads gains too little from constant flags to pay for another compilation.
const MIN_THREAD_COUNT: u64 = 1 << 15;

impl LaunchFlags {
    pub(super) fn parse(ptx: &str) -> Self {
        let labels = ptx.lines().filter_map(|line| line.split_once(", // flag "));
        let labels = labels.filter(|(instruction, _)| instruction.trim_start().starts_with("mov."));
        let offsets = BTreeSet::from_iter(labels.filter_map(|(_, offset)| offset.parse().ok()));
        Self(offsets.into_iter().take(MAX_FLAG_COUNT).collect())
    }

    /// Returns the values in `parameter`, if the launch is to be compiled for them.
    pub(super) fn read_values(&self, parameter: &[u8], config: LaunchConfig) -> Option<FlagValues> {
        let thread_count = u64::from(config.get_grid_size()) * u64::from(config.get_block_size());
        let read_value = |index| self.0.get(index).map_or(0, |&offset: &usize| parameter[offset]);
        (!self.0.is_empty() && thread_count >= MIN_THREAD_COUNT)
            .then(|| std::array::from_fn(read_value))
    }
}

impl LaunchConstants {
    /// Returns `ptx`, which has `flags`, with the constants in place of the operands that they equal.
    pub(super) fn substitute(self, ptx: &str, entry: &str, flags: &LaunchFlags) -> String {
        let ptx = self.teams.map_or_else(|| ptx.into(), |teams| teams.substitute(ptx, entry));
        let values = self.flags.into_iter().flatten().zip(&flags.0);
        values
            .fold(ptx, |ptx, (value, &offset)| substitute_field(&ptx, "flag", offset, value.into()))
    }
}

/// The dimensions of teams. They have few possible values, which limits the number of compilations. The
/// driver addresses an unrolled loop's elements by constant offsets, which frees the registers to load
/// them together.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct TeamConstants {
    block_size: u32,
    thread_count: Option<u32>,
    is_cooperative: bool,
}

/// Replaces each operand that the device pass has given `label` and `offset`.
fn substitute_field(ptx: &str, label: &str, offset: usize, value: u32) -> String {
    ptx.replace(&format!("// {label} {offset}\n"), &format!("{value}; //"))
}

impl TeamConstants {
    pub(super) fn new(config: LaunchConfig) -> Self {
        let is_cooperative = config.is_cooperative();
        let thread_count = Some(config.thread_count).filter(|count| {
            !is_cooperative && (count.is_power_of_two() || count.is_multiple_of(WARP_SIZE))
        });
        Self { block_size: config.get_block_size(), thread_count, is_cooperative }
    }

    fn substitute(self, ptx: &str, entry: &str) -> String {
        let Self { block_size, thread_count, is_cooperative } = self;
        let mut ptx = ptx.replace("%ntid.x;", &format!("{block_size};"));
        if let Some(thread_count) = thread_count {
            ptx = substitute_field(
                &ptx,
                "parameter",
                offset_of!(LaunchHeader, thread_count),
                thread_count,
            );
        }
        // A block that has its multiprocessor to itself may use all of the registers.
        if is_cooperative
            && let Some(start) = ptx.find(&format!(".entry {entry}("))
            && let Some(length) = ptx[start..].find('{')
        {
            ptx.insert_str(start + length, &format!(".maxntid {block_size}\n.minnctapersm 1\n"));
        }
        ptx
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use omp_device::abi::launch::TeamScope;

    #[test]
    fn substitution_replaces_flags_only_in_a_large_launch() {
        let ptx = ".file 1 \"a, // flag 9\"\nmov.b32 %r1, // flag 3\n%r2;\nmov.b32 %r3, // flag 1\n%r4;\n";
        let flags = LaunchFlags::parse(ptx);
        let substitute = |team_count| {
            let config =
                LaunchConfig { team_count, thread_count: 256, team_scope: TeamScope::Block };
            let values = flags.read_values(&[7, 4, 7, 0], config);
            LaunchConstants { teams: None, flags: values }.substitute(ptx, "k", &flags)
        };
        assert_eq!(substitute(8), ptx);
        assert_eq!(
            substitute(500),
            ptx.replace("// flag 3\n", "0; //").replace("// flag 1\n", "4; //")
        );
    }

    #[test]
    fn substitution_for_each_scope_replaces_only_sizes_with_few_values() {
        let label = format!("// parameter {}\n", offset_of!(LaunchHeader, thread_count));
        let ptx = format!(".entry k(p)\n{{mov %r1, %ntid.x;\nmov %r2, {label}%r3;\n}}");
        let substitute = |team_scope, thread_count| {
            let config = LaunchConfig { team_count: 16, thread_count, team_scope };
            TeamConstants::new(config).substitute(&ptx, "k")
        };
        assert_eq!(
            substitute(TeamScope::Lanes, 8),
            ".entry k(p)\n{mov %r1, 128;\nmov %r2, 8; //%r3;\n}"
        );
        assert_eq!(substitute(TeamScope::Block, 33), ptx.replace("%ntid.x", "64"));
        assert_eq!(
            substitute(TeamScope::Blocks(4), 1024),
            ptx.replace("%ntid.x", "256").replace('{', ".maxntid 256\n.minnctapersm 1\n{")
        );
    }
}
