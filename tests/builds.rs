//! Builds small packages as users do, and checks what the device pass makes of them.
#![cfg(target_os = "linux")]

#[path = "builds/package.rs"]
mod package;

use package::{
    Package, REPOSITORY, assert_fails, assert_succeeds, get_host_triple, get_target_directory,
    list_files,
};
use std::fs;
use std::process::Command;

macro_rules! fixture {
    ($name:literal) => {
        include_str!(concat!("builds/fixtures/", $name, ".rs"))
    };
}

/// A binary that depends on the `library` fixture.
fn create_package_with_library(name: &'static str, main: &str) -> Package {
    Package::new(name, "library.path = \"library\"")
        .with_library("library", fixture!("library"))
        .with_file("src/main.rs", main)
}

/// A program that succeeds only if its own, the library's and the generic regions have kernels.
fn create_program(name: &'static str) -> Package {
    create_package_with_library(name, fixture!("program"))
}

/// The lines of a build's output that start an error in the package's source.
fn find_errors(output: &str) -> Vec<&str> {
    output.lines().filter(|line| line.starts_with("src/") && line.contains(": error")).collect()
}

mod profiles {
    use super::*;

    #[test]
    fn dev_build_has_kernels_and_writes_only_to_target_directory() {
        let package = create_program("dev");
        let temporary = package.directory.join("tmp");
        fs::create_dir(&temporary).unwrap();
        let before = list_files(&package.directory);
        assert_eq!(assert_succeeds(package.cargo("run").env("TMPDIR", temporary)), "");
        assert_eq!(list_files(&package.directory), before);
    }

    #[test]
    fn release_build_has_kernels() {
        assert_succeeds(&mut create_program("optimised").cargo("run --release"));
    }

    #[test]
    fn thin_lto_allows_calls_of_non_inline_functions() {
        let main = fixture!("program").replace("x[i])", "library::unexported(x[i] ^ 1))");
        let mut cargo = create_package_with_library("thin", &main).cargo("run");
        assert_succeeds(cargo.env("CARGO_PROFILE_DEV_LTO", "thin"));
    }

    #[test]
    fn thin_lto_finds_shared_generic_instances() {
        let package = Package::new("seeded", "rand_xoshiro = \"0.7\"");
        let mut cargo = package.with_file("src/main.rs", fixture!("seeded")).cargo("run");
        assert_succeeds(cargo.env("CARGO_PROFILE_DEV_LTO", "thin"));
    }

    #[test]
    fn fat_lto_with_panic_abort_has_kernels() {
        let mut cargo = create_program("fat").cargo("run --release");
        assert_succeeds(
            cargo
                .env("CARGO_PROFILE_RELEASE_LTO", "fat")
                .env("CARGO_PROFILE_RELEASE_PANIC", "abort"),
        );
    }

    #[test]
    fn host_flags_do_not_affect_kernels() {
        let mut cargo =
            create_program("flags").cargo(&format!("run --target {}", get_host_triple()));
        let flags = "-Ctarget-cpu=native -Cinstrument-coverage -Csymbol-mangling-version=v0";
        assert_succeeds(
            cargo
                .env("RUSTFLAGS", flags)
                .env("LLVM_PROFILE_FILE", get_target_directory().join("profile")),
        );
    }

    #[test]
    fn static_linking_warns_at_build_time() {
        let package = Package::new("static_crt", "").with_file("src/lib.rs", fixture!("linked"));
        let mut cargo = package.cargo("rustc");
        let output = assert_succeeds(cargo.args(["--", "-Ctarget-feature=+crt-static"]));
        assert!(output.starts_with("warning: `static_crt` has no GPU kernels"), "{output}");
        assert!(output.contains("statically linked"), "{output}");
    }

    #[test]
    fn rustc_wrapper_with_argument_file_has_kernels() {
        let wrapper = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/builds/fixtures/argfile.sh");
        assert_succeeds(create_program("wrapped").cargo("run").env("RUSTC_WRAPPER", wrapper));
    }

    #[test]
    fn check_and_clippy_skip_device_pass_without_warnings() {
        let package = create_program("checked");
        assert_eq!(assert_succeeds(&mut package.cargo("check")), "");
        assert_eq!(assert_succeeds(&mut package.cargo("clippy")), "");
        assert_eq!(package.take_kernels(), []);
    }

    #[test]
    fn ecosystem_crates_with_default_features_compile() {
        let crates = "glam = \"0.30\"\nlibm = \"0.2\"\nnum-complex = \"0.4\"\nrand = \"0.9\"\n\
                      rand_distr = \"0.5\"";
        let package =
            Package::new("ecosystem", crates).with_file("src/main.rs", fixture!("ecosystem"));
        assert_succeeds(&mut package.cargo("run"));
        assert_succeeds(&mut package.cargo("run --release"));
    }
}

mod crate_types {
    use super::*;

    #[test]
    fn unit_tests_and_doctests_have_kernels() {
        let package = Package::new("tested", "").with_file("src/lib.rs", fixture!("linked"));
        let output = assert_succeeds(&mut package.cargo("test"));
        assert_eq!(output.matches("test result: ok. 1 passed").count(), 2, "{output}");
    }

    /// Links a C program that calls `run` with each of the package's `libraries`, and runs it.
    fn call_from_c(package: Package, libraries: &[&str]) {
        let package =
            package.with_file("main.c", "int run(void);\nint main(void) { return run(); }\n");
        assert_succeeds(&mut package.cargo("build"));
        for library in libraries {
            let mut cc = Command::new("cc");
            cc.current_dir(&package.directory)
                .arg("main.c")
                .arg(get_target_directory().join("debug").join(library));
            assert_succeeds(cc.args(["-lpthread", "-ldl", "-lm", "-o", "main"]));
            assert_succeeds(&mut Command::new(package.directory.join("main")));
        }
    }

    #[test]
    fn cdylib_and_staticlib_have_kernels() {
        let package = Package::new("linked", "[lib]\ncrate-type = [\"cdylib\", \"staticlib\"]")
            .with_file("src/lib.rs", fixture!("linked"));
        call_from_c(package, &["liblinked.so", "liblinked.a"]);
    }

    #[test]
    fn staticlib_has_kernels_of_generic_regions() {
        let manifest = "library.path = \"library\"\n[lib]\ncrate-type = [\"staticlib\"]";
        let package = Package::new("caller", manifest)
            .with_library("library", fixture!("library"))
            .with_file("src/lib.rs", fixture!("caller"));
        call_from_c(package, &["libcaller.a"]);
    }
}

mod diagnostics {
    use super::*;

    fn assert_errors_at_marked_lines(name: &'static str, build: &str) {
        let source = fixture!("unsupported");
        let package = create_package_with_library(name, source);
        let output = assert_fails(&mut package.cargo(&format!("{build} --message-format=short")));
        let marked = source.lines().zip(1..).filter_map(|(line, number)| {
            let applies = cfg!(target_arch = "x86_64") || !line.contains("x86");
            Some((
                number,
                line.split_once("//~ ").filter(|_| applies)?.1.replace("unsupported", name),
            ))
        });
        let mut errors = find_errors(&output);
        for (line, text) in marked {
            let location = format!("src/main.rs:{line}:");
            let found = errors.iter().position(|e| e.starts_with(&location) && e.contains(&text));
            errors.remove(found.unwrap_or_else(|| panic!("no {text:?} on line {line}:\n{output}")));
        }
        assert_eq!(errors, [""; 0]);
    }

    #[test]
    fn dev_build_reports_errors_at_expected_lines() {
        assert_errors_at_marked_lines("unsupported", "build");
    }

    #[test]
    fn release_build_reports_errors_at_expected_lines() {
        assert_errors_at_marked_lines("unsupported_optimised", "build --release");
    }

    #[test]
    fn error_in_generic_region_is_reported_once_with_call_chain() {
        let package = Package::new("chain", "").with_file("src/main.rs", fixture!("chain"));
        let output = assert_fails(&mut package.cargo("build"));
        assert_eq!(output.matches("this region").count(), 1, "{output}");
        let steps = [
            "does I/O",
            "chain::convert",
            " at src/main.rs:17",
            "chain::checked at src/main.rs:9",
            "chain::log at src/main.rs:4",
            "std::io::",
            "help: use `println!`",
        ];
        steps.iter().fold(&*output, |rest, step| {
            rest.split_once(step).unwrap_or_else(|| panic!("{step:?} is not next:\n{output}")).1
        });
    }

    #[test]
    fn type_error_is_reported_once() {
        let main = fixture!("chain").replace("log(value);", "log(\"value\");");
        let package = Package::new("mistyped", "").with_file("src/main.rs", &main);
        let output = assert_fails(&mut package.cargo("build --message-format=short"));
        assert_eq!(find_errors(&output).len(), 1, "{output}");
        assert_eq!(output.matches("mismatched types").count(), 1, "{output}");
    }

    #[test]
    fn renamed_dependency_gives_one_error() {
        let manifest = format!("gpu = {{ package = \"omp-offload\", path = {REPOSITORY:?} }}");
        let source = fixture!("linked").replace("[omp::", "[gpu::").replace("omp::", "gpu::");
        let package = Package::new_in(
            &get_target_directory().with_file_name("my packages"),
            "renamed",
            &manifest,
        )
        .with_file("src/lib.rs", &source);
        let output = assert_fails(&mut package.cargo("build --message-format=short"));
        assert_eq!(find_errors(&output).len(), 1, "{output}");
        assert!(output.contains("no dependency called `omp`"), "{output}");

        let package = package
            .with_file("src/lib.rs", concat!(fixture!("linked"), "extern crate gpu as omp;"));
        assert_succeeds(&mut package.cargo("build"));
    }

    #[test]
    fn oversized_capture_is_rejected_at_its_line() {
        let package = Package::new("large", "").with_file("src/main.rs", fixture!("large"));
        let output = assert_fails(&mut package.cargo("build"));
        assert!(output.contains("exceed 64 KiB") && output.contains("src/main.rs:9"), "{output}");
    }

    #[test]
    fn guard_across_scan_marker_is_rejected_at_its_line() {
        let package = Package::new("guard", "").with_file("src/main.rs", fixture!("scan_guard"));
        let output = assert_fails(&mut package.cargo("build"));
        assert!(output.contains("across `scan!`") && output.contains("src/main.rs:6"), "{output}");
    }

    #[test]
    fn string_in_written_struct_is_rejected_at_its_field() {
        let source = fixture!("nested_string");
        let package = Package::new("nested_string", "").with_file("src/main.rs", source);
        let output = assert_fails(&mut package.cargo("build"));
        assert_eq!(output.matches("error[").count(), 1, "{output}");
        assert!(output.contains("`&str`") && output.contains("src/main.rs:3"), "{output}");

        let source = source.replace("String", "&'static str");
        assert_succeeds(&mut package.with_file("src/main.rs", &source).cargo("run"));
    }

    #[test]
    fn string_in_written_element_is_named() {
        let package =
            Package::new("named_element", "").with_file("src/main.rs", fixture!("named_element"));
        let output = assert_fails(&mut package.cargo("build"));
        assert!(output.contains("move the field `name` to an array of its own"), "{output}");
    }

    #[test]
    fn invalid_setting_causes_rebuild_and_is_named() {
        let package = create_program("settings");
        assert_succeeds(&mut package.cargo("build"));
        let output = assert_fails(package.cargo("build").env("OMP_KEEP_PTX", "Cargo.toml/ptx"));
        assert!(output.contains("OMP_KEEP_PTX: ") && output.contains("Cargo.toml/ptx"), "{output}");
    }
}

mod ptx {
    use super::*;
    use std::sync::LazyLock;

    /// The `kernels` fixture, as a dev and as a release build.
    static KERNELS: LazyLock<Vec<(String, String)>> = LazyLock::new(|| {
        let package = Package::new("kernels", "").with_file("src/lib.rs", fixture!("kernels"));
        package.take_kernels();
        let build = |command| {
            assert_succeeds(&mut package.cargo(command));
            package.take_kernels()
        };
        ["build", "build --release"].map(build).concat()
    });

    /// Both builds of the general kernel of the region in a function.
    fn get_builds(function: &str) -> [&'static str; 2] {
        let prefix = format!("regions_{function}_l");
        let builds = KERNELS.iter().filter(|(name, _)| name.starts_with(&prefix));
        let builds = builds.filter(|(_, ptx)| !ptx.starts_with("// guard:"));
        builds.map(|(_, ptx)| &**ptx).collect::<Vec<_>>().try_into().expect("two builds")
    }

    #[test]
    fn fma_requires_fp_contract() {
        for (exact, fused) in get_builds("axpy").into_iter().zip(get_builds("fused")) {
            assert!(exact.contains("mul.rn.f32") && exact.contains("add.rn.f32"));
            assert!(!exact.contains("fma.") && !exact.contains("mul.f32"));
            assert!(fused.contains("fma.rn.f32"));
        }
    }

    #[test]
    fn custom_reduction_checks_for_exited_threads() {
        for ptx in get_builds("divisor") {
            assert!(ptx.contains("vote.sync.ballot"), "{ptx}");
        }
    }

    #[test]
    fn array_reduction_with_split_updates_takes_no_lock() {
        for ptx in get_builds("merge_masks") {
            assert!(ptx.contains(".or.b64") && !ptx.contains("nanosleep"), "{ptx}");
        }
    }

    #[test]
    fn consecutive_accesses_are_vectorized() {
        for ptx in [get_builds("axpy"), get_builds("gather")].concat() {
            assert!(ptx.contains("ld.global.nc.v4") && ptx.contains("st.global.v4"), "{ptx}");
        }
    }

    #[test]
    fn accesses_around_branches_are_vectorized() {
        for ptx in get_builds("branching") {
            assert!(ptx.contains("ld.global.v4") && ptx.contains("st.global.v4"), "{ptx}");
        }
    }

    #[test]
    fn stencil_has_range_check_and_loads_each_element_once() {
        let [_, release] = get_builds("stencil");
        let loads = |block: &str| block.matches("ld.global.nc.").count();
        // Four rows of one column need six of its elements, and four on each side.
        let vector_block = release.split(" bra").max_by_key(|block| loads(block)).unwrap();
        assert_eq!(
            (loads(vector_block), vector_block.matches("st.global").count()),
            (14, 4),
            "{release}"
        );
        assert!(release.contains("min.s32"), "no range check in: {release}");
    }

    #[test]
    fn stencil_is_specialized_only_in_release_build() {
        let is_specialized =
            |name: &str| name.starts_with("regions_stencil_l") && name.contains("-specialized");
        assert_eq!(KERNELS.iter().filter(|(name, _)| is_specialized(name)).count(), 1);
    }

    #[test]
    fn captures_and_panics_use_no_local_memory() {
        for ptx in ["axpy", "large_capture", "panics"].into_iter().flat_map(get_builds) {
            let mut functions = ptx.lines().filter(|line| line.contains(".func"));
            assert!(
                functions.all(|it| it.contains("out_of_line_")) && !ptx.contains(".local"),
                "{ptx}"
            );
        }
    }

    #[test]
    fn specialized_kernel_with_whole_ndarray_uses_no_local_memory() {
        let crates = "omp-offload.features = [\"ndarray\"]\nndarray = \"0.17.1\"";
        let package = Package::new("whole_ndarray", crates)
            .with_file("src/lib.rs", fixture!("whole_ndarray"));
        package.take_kernels();
        assert_succeeds(&mut package.cargo("build --release"));
        let mut kernels = package.take_kernels();
        kernels.retain(|(_, ptx)| ptx.starts_with("// guard:"));
        assert!(!kernels.is_empty());
        for (name, ptx) in kernels {
            assert!(!ptx.contains(".local"), "{name}: {ptx}");
        }
    }

    #[test]
    fn barriers_are_never_aligned() {
        for (name, ptx) in &*KERNELS {
            let barriers: Vec<_> = ptx.lines().filter(|line| line.contains("barrier.")).collect();
            assert!(!barriers.is_empty(), "{name} has no barrier");
            assert!(!barriers.iter().any(|line| line.contains(".aligned")), "{name}: {barriers:?}");
        }
    }

    #[test]
    fn barrier_is_out_of_line_only_if_the_call_graph_is_bounded() {
        let has_call = |function| get_builds(function).map(|ptx| ptx.contains("out_of_line_"));
        assert_eq!(
            ["axpy", "recursive", "indirect"].map(has_call),
            [[true, false], [false; 2], [false; 2]]
        );
    }

    /// LLVM's own expansion is not exact for a large quotient.
    #[test]
    fn float_remainder_uses_the_math_library() {
        for ptx in get_builds("remainder") {
            assert!(ptx.contains("subtract_scaled_multiples"), "{ptx}");
        }
    }

    #[test]
    fn panic_message_keeps_literal_text() {
        let messages = [
            "element {} is {}!",
            "assertion `left == right` failed: odd\n  left: {}\n right: {}",
            "range start index {} out of range for slice of length {}",
            "called `Option::unwrap()` on a `None` value",
            "attempt to divide by zero",
            "too large: {}",
        ];
        for (ptx, message) in get_builds("panics").iter().flat_map(|ptx| messages.map(|m| (ptx, m)))
        {
            let bytes: Vec<_> = message.bytes().map(|byte| byte.to_string()).collect();
            assert!(ptx.contains(&format!("{{{}}}", bytes.join(", "))), "no {message:?}");
        }
    }

    #[test]
    fn debug_info_adds_line_directives_without_debug_target() {
        let [dev, release] = get_builds("axpy");
        assert!(dev.contains(".loc\t") && !release.contains(".loc\t"));
        assert!(dev.contains(".target sm_70\n"));
    }
}
