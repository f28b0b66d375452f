//! The settings that the user gives in the environment.

use crate::config::Config;
use crate::error::{Error, Result, WithPath};
use crate::output::Kernel;
use crate::session::files::hash_to_hex;
use nvptx_guard::{Guard, GuardKind};
use std::path::Path;
use std::{env, fs};

/// Writes each kernel's PTX to the directory that the user named, if any.
pub fn write_ptx_files(config: &Config, kernels: &[Kernel]) -> Result<()> {
    let Some(directory) = env::var_os(config.keep_ptx_variable) else { return Ok(()) };
    let directory = directory.to_str().map_or(Path::new(&directory), |d| Path::new(d.trim()));
    if directory.as_os_str().is_empty() {
        return Ok(());
    }
    let write = |kernel: &Kernel| {
        let hash = hash_to_hex((kernel.type_id, &kernel.type_name));
        let suffix =
            match Guard::parse(&kernel.ptx, GuardKind::Validity).map(|guard| guard.check_inputs) {
                None => "",
                Some(None) => "-specialized",
                Some(Some(_)) => "-unchecked",
            };
        let name = format!("{}-{hash}{suffix}.ptx", kernel.entry);
        fs::create_dir_all(directory).and_then(|()| fs::write(directory.join(name), &kernel.ptx))
    };
    let written = kernels.iter().try_for_each(write).with_path(directory);
    written.map_err(|error| Error::new(format!("{}: {error}", config.keep_ptx_variable)))
}
