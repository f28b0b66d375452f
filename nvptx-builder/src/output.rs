//! The results of the device pass, which are serialized by the child process and in the cache.

use borsh::{BorshDeserialize, BorshSerialize, io};

/// One kernel, as a PTX module of its own.
#[derive(Clone, Debug, PartialEq)]
pub struct Kernel {
    /// The type hash that it passed to `declare_kernel`.
    pub type_id: u64,
    /// The type name that it passed to `declare_kernel`.
    pub type_name: String,
    /// The size of its parameter.
    pub argument_bytes: usize,
    /// The stack that a thread needs beyond the kernel's own frame, if its calls may recurse; else 0.
    pub stack_bytes: usize,
    /// Whether its sample iteration has no loop, no call and few instructions.
    pub has_few_instructions: bool,
    /// Whether it is specialized, and an iteration has a loop that is too long to unroll.
    pub has_inner_loop: bool,
    /// Whether it may call a print macro.
    pub prints: bool,
    /// The name of the module's entry point.
    pub entry: String,
    /// The module. If it has a guard of its validity, it is a specialization of the kernel with the same type.
    pub ptx: String,
}

/// A location in the user's source.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Location {
    /// The file, as rustc names it.
    pub file: String,
    /// The line, from 1.
    pub line: u32,
    /// The column, from 1, or 0 if it is not known.
    pub column: u32,
}

/// A compile error.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Diagnostic {
    /// The code that causes it, if that is known.
    pub location: Option<Location>,
    /// The description, the call chain and the help text.
    pub message: String,
}

// borsh's derive would put a TOML parser into every user's build.
macro_rules! impl_borsh {
    ($($type:ident { $($field:ident),* })*) => {$(
        impl BorshSerialize for $type {
            fn serialize<W: io::Write>(&self, out: &mut W) -> io::Result<()> {
                ($(&self.$field),*).serialize(out)
            }
        }

        impl BorshDeserialize for $type {
            fn deserialize_reader<R: io::Read>(input: &mut R) -> io::Result<Self> {
                let ($($field),*) = BorshDeserialize::deserialize_reader(input)?;
                Ok(Self { $($field),* })
            }
        }
    )*};
}

impl_borsh! {
    Kernel { type_id, type_name, argument_bytes, stack_bytes, has_few_instructions, has_inner_loop, prints, entry, ptx }
    Location { file, line, column }
    Diagnostic { message, location }
}
