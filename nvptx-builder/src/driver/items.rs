//! Runs the device pass at a crate's first annotated item, and gives each item its diagnostics.
//!
//! A macro can attach an error only to tokens of the item that it is expanding. The bitcode build
//! expands every item first, and its notes tell which diagnostics to keep for a later one.

use super::{Build, bitcode_build, build_kernels};
use crate::config::Config;
use crate::output::{Diagnostic, Location};
use std::path::Path;
use std::sync::{Mutex, PoisonError};

/// The diagnostics that wait for the item that they point into. `None` until the pass has run.
static PENDING_DIAGNOSTICS: Mutex<Option<Vec<Diagnostic>>> = Mutex::new(None);

/// Consecutive lines of a source file.
#[derive(Debug, PartialEq)]
pub struct LineRange {
    /// The file, as rustc names it.
    pub file: String,
    /// The first line, from 1.
    pub first: usize,
    /// The last line.
    pub last: usize,
}

impl LineRange {
    /// Whether `location` is on one of the lines.
    pub fn contains(&self, location: &Location) -> bool {
        // Debug information may leave out the working directory.
        (self.first..=self.last).contains(&(location.line as usize))
            && Path::new(&self.file).ends_with(&location.file)
    }

    fn to_note(&self) -> String {
        format!("{} {} {}", self.first, self.last, self.file)
    }

    fn from_note(note: &str) -> Option<Self> {
        let mut fields = note.splitn(3, ' ');
        let (first, last) = (fields.next()?.parse().ok()?, fields.next()?.parse().ok()?);
        Some(Self { first, last, file: fields.next()?.into() })
    }
}

/// Returns the errors to report in the item that covers `ranges`. For the first item of the crate it
/// runs the device pass, and also returns the kernels and the errors that are in no item.
///
/// The bitcode build expands the caller's macros too, and gets no kernels. The caller must define
/// the same items in both compilations, or `TypeId`s will differ.
pub fn process_item(config: &Config, ranges: &[LineRange]) -> (Option<Build>, Vec<Diagnostic>) {
    ranges.iter().for_each(|range| bitcode_build::record_note(&range.to_note()));
    let mut pending = PENDING_DIAGNOSTICS.lock().unwrap_or_else(PoisonError::into_inner);
    let (mut first_build, mut diagnostics) = (None, Vec::new());
    let pending = pending.get_or_insert_with(|| {
        let build = first_build.insert(build_kernels(config));
        let notes = build.notes.iter();
        let all_ranges = Vec::from_iter(notes.filter_map(|note| LineRange::from_note(note)));
        diagnostics = std::mem::take(&mut build.diagnostics);
        take_diagnostics(&mut diagnostics, &all_ranges)
    });
    diagnostics.extend(take_diagnostics(pending, ranges));
    (first_build, diagnostics)
}

/// Removes and returns those of `diagnostics` that point into `ranges`.
fn take_diagnostics(diagnostics: &mut Vec<Diagnostic>, ranges: &[LineRange]) -> Vec<Diagnostic> {
    let is_inside = |location: &Location| ranges.iter().any(|range| range.contains(location));
    diagnostics.extract_if(.., |error| error.location.as_ref().is_some_and(is_inside)).collect()
}
