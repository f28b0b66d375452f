//! The traits that must be in scope for the expansion's autoref specialization.

pub use crate::array::storage::AsArrayStorage as _;
pub use crate::capture::atomic::{OverloadedOperands as _, PrimitiveOperands as _};
pub use crate::capture::field::{AsDeepCopyField as _, AsNestedDeepCopyField as _};
pub use crate::capture::probe::{
    AsArrayRead as _, AsCell as _, AsDeepCopy as _, AsDeepCopySlice as _, AsFixedArrayRead as _,
    AsLocalValue as _, AsMappedArray as _, AsMappedArrayReference as _, AsMappedValue as _,
    AsSharedArrayRead as _, AsSignature as _, AsStdAtomic as _, AsStdAtomics as _, AsValue as _,
    DerefOnce as _, DerefTwice as _, InnerIndirection as _, NoDeref as _,
    RejectTeamLocalAtomics as _, SharedArrayIndirection as _,
};
#[cfg(feature = "ndarray")]
pub use crate::capture::strided::SelectNdarrayRead as _;
pub use crate::capture::text::AsStrRead as _;
pub use crate::capture::transfer_checks::{IntegerIndex as _, OtherIndex as _};
pub use crate::capture::written_struct::probe::{
    BorrowArray as _, BorrowStruct as _, CalledStruct as _, CalledValue as _, IndexedArray as _,
    IndexedRows as _, IndexedStruct as _, IndexedWrapper as _, Reborrow as _, RejectedValue as _,
    RequiredStruct as _,
};
pub use crate::iter::nested::{BitwiseElements as _, DeepIterable as _, DeepStorage as _};
pub use crate::iter::receiver::{NdarrayReceiver as _, OtherReceiver as _};
pub use crate::reduce::array::{AsReducedArray as _, WithoutRows as _};
pub use crate::reduce::operator::ByElement as _;
pub use crate::schedule::clauses::{IntegerBound as _, OtherBound as _};
pub use crate::typecheck::{
    ArrayWithUserLen as _, BoxWithUserLen as _, IsArray as _, IsCopy as _, IsNotCopy as _,
    IsOther as _, IsReference as _, IsWrapped as _, ManyWrappers as _, NoArray as _, NoIndex as _,
    NoIterator as _, NoWrapper as _, OneWrapper as _, OwnIndex as _, OwnIterator as _,
};
