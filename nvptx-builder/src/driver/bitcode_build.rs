//! Compiles the crate a second time, to unoptimized bitcode.

use crate::error::{Error, Result, WithPath};
use crate::session::files::list_directory;
use crate::session::invocation::{Argument, Invocation};
use crate::session::{Session, rustc};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::{env, fs};

/// Set in the bitcode build, to the path of the file for its notes.
const NOTES_FILE_VARIABLE: &str = "NVPTX_BUILDER_BITCODE_BUILD";

/// Options that select the outputs and the format of diagnostics.
const DROPPED_OPTIONS: &[&str] =
    &["-o", "--cap-lints", "--color", "--emit", "--error-format", "--json", "--out-dir", "--print"];

/// `-C` options that the bitcode build sets itself, or that would optimize or instrument for the host.
const DROPPED_CODEGEN: &[&str] = &[
    "codegen-units",
    "debug-assertions",
    "debuginfo",
    "embed-bitcode",
    "incremental",
    "instrument-coverage",
    "linker-plugin-lto",
    "llvm-args",
    "lto",
    "opt-level",
    "passes",
    "profile-generate",
    "profile-use",
    "remark",
    "save-temps",
    "split-debuginfo",
    "strip",
];

pub enum Outcome {
    /// The bitcode is in the work directory.
    Success { notes: Vec<String> },
    /// The first error in the crate's source.
    SourceError(String),
}

/// Whether this process is the device pass's own compilation of the crate, of which only the
/// kernels are used.
pub fn is_bitcode_build() -> bool {
    env::var_os(NOTES_FILE_VARIABLE).is_some()
}

/// In the bitcode build, passes `line` to the real compilation, which finds it in
/// [`Outcome::Success`]. That is how a macro learns of the expansions that follow
/// its own. In any other process it does nothing.
pub fn record_note(line: &str) {
    if let Some(path) = env::var_os(NOTES_FILE_VARIABLE)
        && let Ok(mut notes) = fs::File::options().append(true).open(path)
    {
        // A lost note only moves an error to a less precise span.
        let _ = writeln!(notes, "{line}");
    }
}

/// Runs the bitcode build, and waits for it.
pub fn compile_crate(session: &Session) -> Result<Outcome> {
    for stale_file in list_output_files(session) {
        fs::remove_file(&stale_file).with_path(&stale_file)?;
    }
    let notes_file = session.work_directory.join("notes");
    fs::write(&notes_file, "").with_path(&notes_file)?;
    let output = rustc::create_command()?
        .args(build_arguments(&session.invocation, &session.work_directory))
        .env(NOTES_FILE_VARIABLE, &notes_file)
        .output()
        .map_err(|error| Error::new(format!("cannot run rustc: {error}")))?;
    if !output.status.success() {
        let errors = String::from_utf8_lossy(&output.stderr);
        // The short error format starts an error in the source with `FILE:LINE:COLUMN: error`.
        let source_error = errors.lines().find(|line| line.contains(": error"));
        return source_error
            .map(|line| Outcome::SourceError(line.into()))
            .ok_or_else(|| rustc::create_exit_error(&output));
    }
    let notes = fs::read_to_string(&notes_file).with_path(&notes_file)?;
    Ok(Outcome::Success { notes: notes.lines().map(String::from).collect() })
}

/// Returns the bitcode files, one for each codegen unit.
pub fn list_output_files(session: &Session) -> Vec<PathBuf> {
    let mut files = list_directory(&session.work_directory);
    files.retain(|file| file.extension().is_some_and(|extension| extension == "bc"));
    files
}

fn build_arguments(invocation: &Invocation, directory: &Path) -> Vec<String> {
    let kept = invocation.arguments.iter().filter(|argument| match argument {
        Argument::Codegen(name, _) => !DROPPED_CODEGEN.contains(&&**name),
        Argument::Option(name, _) => !DROPPED_OPTIONS.contains(&&**name),
        Argument::Plain(_) => true,
    });
    let mut arguments: Vec<_> = kept.flat_map(Argument::to_strings).collect();
    let fixed = [
        "--emit=llvm-bc",
        "--cap-lints=allow",
        "--error-format=short",
        // At this level rustc instantiates generics here, and emits pointer attributes.
        "-Copt-level=3",
        "-Cno-prepopulate-passes",
        "-Clto=off",
        // `validate::captured_types` reads the debug information of types.
        "-Cdebuginfo=2",
    ];
    arguments.extend(fixed.map(String::from));
    // The optimization level must not change this, because layouts can depend on it.
    arguments.push(format!("-Cdebug-assertions={}", invocation.debug_assertions()));
    arguments.push(format!("--out-dir={}", directory.display()));
    if invocation.codegen_option("incremental").is_some() {
        arguments.push(format!("-Cincremental={}", directory.join("incremental").display()));
        arguments.push("-Ccodegen-units=256".into());
    } else {
        arguments.push("-Ccodegen-units=1".into());
    }
    arguments
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::session::invocation::tests::parse;

    fn rewrite_arguments(line: &str) -> Invocation {
        Invocation::parse(build_arguments(&parse(line), Path::new("work")))
    }

    #[test]
    fn bitcode_build_keeps_debug_assertions() {
        assert!(rewrite_arguments("a.rs").debug_assertions());
        assert!(!rewrite_arguments("-O a.rs").debug_assertions());
        assert!(!rewrite_arguments("-C overflow-checks=off a.rs").overflow_checks());
    }

    #[test]
    fn bitcode_build_writes_only_to_work_directory() {
        let rewritten = rewrite_arguments("a.rs -o out/a --emit=link,dep-info -C incremental=inc");
        assert_eq!(rewritten.option_values("-o").count(), 0);
        assert_eq!(rewritten.option_values("--emit").collect::<Vec<_>>(), ["llvm-bc"]);
        assert_eq!(rewritten.output_directory(), Path::new("work"));
        assert!(Path::new(rewritten.codegen_option("incremental").unwrap()).starts_with("work"));
    }

    #[test]
    fn bitcode_build_drops_instrumentation_and_keeps_cfg() {
        let rewritten =
            rewrite_arguments("-Clto=thin -C instrument-coverage -C metadata=ab --cfg x a.rs");
        assert_eq!(rewritten.codegen_option("lto"), Some("off"));
        assert_eq!(rewritten.codegen_option("instrument-coverage"), None);
        assert_eq!(rewritten.codegen_option("metadata"), Some("ab"));
        assert_eq!(rewritten.option_values("--cfg").collect::<Vec<_>>(), ["x"]);
    }
}
