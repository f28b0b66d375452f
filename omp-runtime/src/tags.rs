//! Reuses the memory of the write check's tags, without clearing it for each loop.

use crate::lock;
use omp_device::ownership::tags::{FIRST_TAG, TagArray, TagRange};
use std::alloc::Layout;
use std::sync::Mutex;

/// The most memory that the host's idle tags keep.
const MAX_IDLE_BYTES: usize = 256 << 20;

pub(crate) fn get_tag_layout(element_count: usize) -> Layout {
    Layout::array::<u32>(element_count).expect("the size of an array's tags overflows `isize`")
}

/// Returns `value_count` values that no tag of an array holds. `next_tag` is above all its tags, or 0
/// if they are uninitialised. If too few values remain, `clear` must zero them.
pub(crate) fn reserve_tag_values(
    next_tag: &mut u64,
    value_count: u64,
    clear: impl FnOnce(),
) -> TagRange {
    if *next_tag == 0 || *next_tag + value_count > u32::MAX.into() {
        clear();
        *next_tag = FIRST_TAG;
    }
    *next_tag += value_count;
    TagRange { start: *next_tag - value_count, len: value_count }
}

/// The idle tags, each with its next value. The most recently used are last.
static IDLE_TAGS: Mutex<Vec<(Vec<u32>, u64)>> = Mutex::new(Vec::new());

/// The tags of an array on the host, which become idle when dropped.
pub(crate) struct HostTags {
    words: Vec<u32>,
    next_tag: u64,
}

impl HostTags {
    /// Allocates `element_count` tags, and reserves `value_count` values for them.
    pub(crate) fn allocate(element_count: usize, value_count: u64) -> (Self, TagArray) {
        let mut idle = lock(&IDLE_TAGS);
        let fits =
            |(words, _): &(Vec<_>, _)| (element_count..=2 * element_count).contains(&words.len());
        let reused = idle.iter().rposition(fits).map(|index| idle.remove(index));
        drop(idle);
        let (mut words, mut next_tag) =
            reused.unwrap_or_else(|| (vec![0; element_count], FIRST_TAG));
        let range = reserve_tag_values(&mut next_tag, value_count, || words.fill(0));
        let tags = words.as_mut_ptr().cast();
        (Self { words, next_tag }, TagArray { tags, range })
    }
}

impl Drop for HostTags {
    fn drop(&mut self) {
        let mut idle = lock(&IDLE_TAGS);
        idle.push((std::mem::take(&mut self.words), self.next_tag));
        let mut byte_count: usize = idle.iter().map(|(words, _)| size_of_val(&**words)).sum();
        while byte_count > MAX_IDLE_BYTES {
            byte_count -= size_of_val(&*idle.remove(0).0);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use omp_device::ownership::tags::MAX_CHECKED_ITERATIONS;

    #[test]
    fn tag_values_repeat_only_after_clearing() {
        let (mut next_tag, mut end) = (0, u64::MAX);
        let longest = TagRange::count_values(MAX_CHECKED_ITERATIONS);
        for (value_count, should_clear) in
            [(4, true), (1 << 31, false), (1 << 31, true), (longest, true), (1, false), (1, true)]
        {
            let mut is_cleared = false;
            let range = reserve_tag_values(&mut next_tag, value_count, || is_cleared = true);
            assert_eq!(is_cleared, should_clear, "{value_count}");
            assert_eq!(range.start, if is_cleared { FIRST_TAG } else { end });
            end = range.start + range.len;
            assert!(end <= u32::MAX.into());
        }
    }
}
