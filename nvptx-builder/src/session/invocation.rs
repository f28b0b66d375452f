//! The command line of the running rustc.

use std::path::{Path, PathBuf};
use std::{env, fs};

/// The options whose value may be the next argument.
const OPTIONS_WITH_VALUE: &[&str] = &[
    "-A",
    "-C",
    "-D",
    "-F",
    "-L",
    "-W",
    "-Z",
    "-l",
    "-o",
    "--allow",
    "--cap-lints",
    "--cfg",
    "--check-cfg",
    "--codegen",
    "--color",
    "--crate-name",
    "--crate-type",
    "--deny",
    "--diagnostic-width",
    "--edition",
    "--emit",
    "--env-set",
    "--error-format",
    "--explain",
    "--extern",
    "--forbid",
    "--force-warn",
    "--json",
    "--out-dir",
    "--print",
    "--remap-path-prefix",
    "--remap-path-scope",
    "--sysroot",
    "--target",
    "--warn",
];

/// One argument, in normal form.
#[derive(Clone, Debug, PartialEq)]
pub enum Argument {
    /// `-C name=value`, with dashes in the name.
    Codegen(String, Option<String>),
    /// Any other option that has a value.
    Option(String, String),
    /// A flag, or the input.
    Plain(String),
}

impl Argument {
    fn parse_codegen(text: &str) -> Self {
        let (name, value) = text.split_once('=').map_or((text, None), |(n, v)| (n, Some(v)));
        Self::Codegen(name.replace('_', "-"), value.map(String::from))
    }

    pub fn to_strings(&self) -> Vec<String> {
        match self {
            Self::Codegen(name, None) => vec![format!("-C{name}")],
            Self::Codegen(name, Some(value)) => vec![format!("-C{name}={value}")],
            Self::Option(name, value) => vec![name.clone(), value.clone()],
            Self::Plain(string) => vec![string.clone()],
        }
    }
}

#[derive(Debug)]
pub struct Invocation {
    pub arguments: Vec<Argument>,
}

impl Invocation {
    /// The arguments of this process, if it is rustc or one of its drivers.
    pub fn current() -> Option<Self> {
        let strings = env::args_os().skip(1).map(|string| string.into_string().ok());
        let invocation = Self::parse(expand_argfiles(strings.collect::<Option<_>>()?)?);
        invocation.input().is_some().then_some(invocation)
    }

    pub fn parse(strings: Vec<String>) -> Self {
        let (mut strings, mut arguments) = (strings.into_iter(), Vec::new());
        while let Some(string) = strings.next() {
            let (name, attached) = match string.split_once('=') {
                Some((name, value)) if string.starts_with("--") => (name, Some(value)),
                _ if string.starts_with("--") => (&*string, None),
                _ => match string.split_at_checked(2) {
                    Some((name, value)) if !value.is_empty() => (name, Some(value)),
                    _ => (&*string, None),
                },
            };
            arguments.push(if OPTIONS_WITH_VALUE.contains(&name) {
                let value =
                    attached.map(String::from).or_else(|| strings.next()).unwrap_or_default();
                match name {
                    "-C" | "--codegen" => Argument::parse_codegen(&value),
                    _ => Argument::Option(name.into(), value),
                }
            } else {
                match &*string {
                    "-O" => Argument::parse_codegen("opt-level=3"),
                    "-g" => Argument::parse_codegen("debuginfo=2"),
                    _ => Argument::Plain(string),
                }
            });
        }
        Self { arguments }
    }

    /// Each value of an option.
    pub fn option_values<'a>(&'a self, option: &'a str) -> impl Iterator<Item = &'a str> {
        self.arguments.iter().filter_map(move |argument| match argument {
            Argument::Option(name, value) if name == option => Some(&**value),
            _ => None,
        })
    }

    /// The last value of a `-C` option: empty if it has none.
    pub fn codegen_option(&self, option: &str) -> Option<&str> {
        self.arguments.iter().rev().find_map(|argument| match argument {
            Argument::Codegen(name, value) if name == option => {
                Some(value.as_deref().unwrap_or(""))
            }
            _ => None,
        })
    }

    fn boolean_option(&self, option: &str) -> Option<bool> {
        self.codegen_option(option).map(|value| !["n", "no", "off", "false"].contains(&value))
    }

    /// Whether `-C target-feature` last enables or disables `feature`, if it names it.
    pub fn target_feature(&self, feature: &str) -> Option<bool> {
        let lists = self.arguments.iter().filter_map(|argument| match argument {
            Argument::Codegen(name, value) if name == "target-feature" => value.as_deref(),
            _ => None,
        });
        let mut settings = lists.flat_map(|list| list.split(','));
        Some(settings.rfind(|setting| setting.get(1..) == Some(feature))?.starts_with('+'))
    }

    /// The crate's root file, or `-` for standard input.
    pub fn input(&self) -> Option<&str> {
        self.arguments.iter().find_map(|argument| match argument {
            Argument::Plain(string) if string == "-" || !string.starts_with('-') => Some(&**string),
            _ => None,
        })
    }

    pub fn crate_name(&self) -> String {
        let from_input = || Path::new(self.input()?).file_stem()?.to_str();
        self.option_values("--crate-name")
            .next()
            .or_else(from_input)
            .unwrap_or("")
            .replace('-', "_")
    }

    /// Whether `--emit` asks for more than metadata and dep-info.
    pub fn generates_code(&self) -> bool {
        let mut kinds = self.option_values("--emit").flat_map(|list| list.split(',')).peekable();
        kinds.peek().is_none()
            || kinds.any(|kind| !kind.starts_with("metadata") && !kind.starts_with("dep-info"))
    }

    /// Whether the command line selects an executable as the only output.
    pub fn is_executable(&self) -> bool {
        let is_test =
            |argument: &Argument| matches!(argument, Argument::Plain(flag) if flag == "--test");
        self.arguments.iter().any(is_test) || self.option_values("--crate-type").eq(["bin"])
    }

    pub fn is_optimized(&self) -> bool {
        self.codegen_option("opt-level").is_some_and(|level| level != "0")
    }

    pub fn debug_assertions(&self) -> bool {
        self.boolean_option("debug-assertions").unwrap_or_else(|| !self.is_optimized())
    }

    pub fn overflow_checks(&self) -> bool {
        self.boolean_option("overflow-checks").unwrap_or_else(|| self.debug_assertions())
    }

    pub fn has_debug_info(&self) -> bool {
        self.codegen_option("debuginfo").is_some_and(|level| !["0", "none"].contains(&level))
    }

    /// Whether rlibs that are built with this crate's options contain bitcode.
    pub fn embeds_bitcode(&self) -> bool {
        self.boolean_option("embed-bitcode").unwrap_or(true)
    }

    /// The directory of rustc's output files.
    pub fn output_directory(&self) -> PathBuf {
        let get_output_parent = || Path::new(self.option_values("-o").next()?).parent();
        self.option_values("--out-dir")
            .next()
            .map(Path::new)
            .or_else(get_output_parent)
            .unwrap_or(Path::new(""))
            .into()
    }

    /// The names of the crate's direct dependencies, from `--extern [OPTIONS:]NAME[=PATH]`.
    pub fn extern_names(&self) -> Vec<&str> {
        let specs = self.option_values("--extern").filter_map(|value| value.split('=').next());
        specs.filter_map(|spec| spec.rsplit(':').next()).collect()
    }

    /// The directories in which rustc looks for the crate's dependencies.
    pub fn library_directories(&self) -> Vec<PathBuf> {
        let searched = self.option_values("-L").filter_map(|value| match value.split_once('=') {
            Some(("dependency" | "crate" | "all", path)) => Some(Path::new(path)),
            Some(("native" | "framework", _)) => None,
            _ => Some(Path::new(value)),
        });
        let named = self
            .option_values("--extern")
            .filter_map(|value| Path::new(value.split_once('=')?.1).parent());
        let mut directories: Vec<_> = searched.chain(named).map(PathBuf::from).collect();
        directories.sort();
        directories.dedup();
        directories
    }
}

/// Replaces each `@file` by the file's lines.
fn expand_argfiles(strings: Vec<String>) -> Option<Vec<String>> {
    let mut expanded = Vec::new();
    for string in strings {
        match string.strip_prefix('@') {
            Some(path) => expanded.extend(fs::read_to_string(path).ok()?.lines().map(String::from)),
            None => expanded.push(string),
        }
    }
    Some(expanded)
}

#[cfg(test)]
pub mod tests {
    use super::*;

    pub fn parse(line: &str) -> Invocation {
        Invocation::parse(line.split(' ').map(String::from).collect())
    }

    #[test]
    fn parse_normalizes_option_spellings() {
        let joined = parse("-Copt-level=3 --emit=link -Lx a.rs").arguments;
        for line in ["-C opt_level=3", "--codegen opt-level=3", "--codegen=opt-level=3", "-O"] {
            assert_eq!(parse(&format!("{line} --emit link -L x a.rs")).arguments, joined);
        }
    }

    #[test]
    fn input_is_not_an_option_value() {
        let invocation = parse("--cfg test --test -o out/é my-tool.rs");
        assert_eq!(invocation.input(), Some("my-tool.rs"));
        assert_eq!(invocation.crate_name(), "my_tool");
        assert_eq!(invocation.output_directory(), Path::new("out"));
    }

    #[test]
    fn generates_code_is_false_for_metadata_only() {
        assert!(parse("a.rs").generates_code());
        assert!(parse("--emit=dep-info,metadata,link a.rs").generates_code());
        assert!(parse("--emit metadata --emit asm=a.s a.rs").generates_code());
        assert!(!parse("--emit=dep-info=link.d,metadata a.rs").generates_code());
    }

    #[test]
    fn is_executable_is_false_if_a_library_may_be_built() {
        assert!(parse("a.rs --crate-type bin").is_executable());
        assert!(parse("a.rs --test").is_executable());
        assert!(!parse("a.rs --crate-type bin --crate-type rlib").is_executable());
        assert!(!parse("a.rs").is_executable());
    }

    #[test]
    fn checks_default_to_optimization_level() {
        let checks = |line| (parse(line).debug_assertions(), parse(line).overflow_checks());
        assert_eq!(checks("a.rs"), (true, true));
        assert_eq!(checks("-Copt-level=s"), (false, false));
        assert_eq!(checks("-O -Cdebug-assertions"), (true, true));
        assert_eq!(checks("-O -Coverflow-checks=on"), (false, true));
        assert_eq!(checks("-Coverflow-checks=on -Coverflow-checks=off"), (true, false));
    }

    #[test]
    fn library_directories_include_search_paths_and_externs() {
        let invocation = parse("-L dependency=a -L native=b -Lc --extern d=a/libd.rlib --extern e");
        assert_eq!(invocation.library_directories(), [Path::new("a"), Path::new("c")]);
    }
}
