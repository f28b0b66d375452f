//! The kernels of the stable sorts.
//!
//! | Keys | Length | Algorithm |
//! |---|---|---|
//! | primitive | up to one tile for each multiprocessor | [`rank`] |
//! | primitive | longer | [`radix`], and then [`gather`] for large values |
//! | any other order | any | [`merge`] |

pub mod gather;
pub mod key;
pub mod merge;
pub mod radix;
pub mod rank;

/// An array of keys, and one of the values that move with them. `V` is `()` if there are none.
pub struct Columns<K, V> {
    /// The first key.
    pub keys: *mut K,
    /// The first value.
    pub values: *mut V,
}

impl<K, V> Clone for Columns<K, V> {
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn clone(&self) -> Self {
        *self
    }
}

impl<K, V> Copy for Columns<K, V> {}

impl<K, V> Columns<K, V> {
    /// Returns the columns from row `start`.
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn skip_rows(self, start: usize) -> Self {
        Self { keys: self.keys.wrapping_add(start), values: self.values.wrapping_add(start) }
    }
}
