//! Which file of an install is the package's program.

use std::fs::{self, File, Permissions};
use std::io::Read;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use crate::Failure;
use crate::completeness::names_another_platform;
use crate::lockfile::Lockfile;

/// Returns the program's path relative to `project`.
pub fn find(lockfile: &Lockfile, project: &Path, name: &str) -> Result<String, Failure> {
    let invalid = |problem: &str| Failure::invalid(format!("{name} {problem}"));
    let (location, package) = lockfile
        .resolve("", name)
        .ok_or_else(|| invalid("was not installed"))?;

    // As npx chooses: the one named after the package, or else the only one.
    let unscoped = name.rsplit('/').next().unwrap_or(name);
    let named = package.bin.get_key_value(unscoped);
    let (command, file) = match (named, package.bin.first_key_value()) {
        (Some(named), _) => named,
        (None, Some(first)) if package.bin.values().all(|file| file == first.1) => first,
        (None, Some(_)) => return Err(invalid("has several programs, and none is named after it")),
        (None, None) => return Err(invalid("has no program")),
    };

    // Some packages, such as opencode-ai 1.19, ship a stand-in, which their install script would
    // replace with the program from the dependency for this platform.
    let mut builds: Vec<&String> = package
        .optional_dependencies
        .keys()
        .filter(|dependency| !names_another_platform(dependency))
        .filter_map(|dependency| Some(lockfile.resolve(location, dependency)?.0))
        .collect();
    builds.sort_by_key(|build| build.contains("baseline") != needs_baseline_build());
    let native = builds
        .iter()
        .flat_map(|build| ["bin/", ""].map(|folder| format!("{build}/{folder}{command}")));

    let program = std::iter::once(format!("{location}/{file}"))
        .chain(native)
        .find(|candidate| is_program(project, candidate))
        .ok_or_else(|| invalid("has no program that runs without its install script"))?;
    fs::set_permissions(project.join(&program), Permissions::from_mode(0o755))?;
    Ok(program)
}

fn is_program(project: &Path, candidate: &str) -> bool {
    let (Ok(project), Ok(file)) = (
        project.canonicalize(),
        project.join(candidate).canonicalize(),
    ) else {
        return false;
    };
    let mut magic = [0; 4];
    file.starts_with(project)
        && File::open(file)
            .and_then(|mut file| file.read_exact(&mut magic))
            .is_ok()
        && matches!(&magic, [b'#', b'!', ..] | b"\x7fELF")
}

/// A "baseline" build is one for processors without AVX2.
fn needs_baseline_build() -> bool {
    #[cfg(target_arch = "x86_64")]
    return !std::arch::is_x86_feature_detected!("avx2");
    #[cfg(not(target_arch = "x86_64"))]
    false
}
