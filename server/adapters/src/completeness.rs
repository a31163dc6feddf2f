//! npm reports success when an optional dependency fails, and that is how agents ship their programs.

use std::path::Path;

use crate::Failure;
use crate::lockfile::{Lockfile, Package};

/// Words by which a package's name tells its platform.
const PLATFORM_WORDS: &str = "aix android darwin freebsd linux netbsd openbsd sunos win32 windows \
    arm arm64 ia32 loong64 ppc64 riscv64 s390x x64 musl";

pub fn check(lockfile: &Lockfile, project: &Path) -> Result<(), Failure> {
    let present = |location: &str| project.join(location).join("package.json").is_file();
    for (location, package) in lockfile
        .packages
        .iter()
        .filter(|(location, _)| present(location))
    {
        for name in package.optional_dependencies.keys() {
            // A dependency whose manifest npm could not fetch is not in the plan, so only its name
            // tells its platform.
            let excused = lockfile
                .resolve(location, name)
                .is_some_and(|(location, planned)| present(location) || !runs_here(planned));
            if !excused && !names_another_platform(name) {
                return Err(Failure::npm(format!(
                    "npm could not fetch {name}, which {location} needs"
                )));
            }
        }
    }
    Ok(())
}

/// This host's system, processor and C library, in npm's words.
fn platform() -> [&'static str; 3] {
    let os = match std::env::consts::OS {
        "macos" => "darwin",
        other => other,
    };
    let cpu = match std::env::consts::ARCH {
        "x86_64" => "x64",
        "x86" => "ia32",
        "aarch64" => "arm64",
        "loongarch64" => "loong64",
        "powerpc64" => "ppc64",
        other => other,
    };
    let musl = std::fs::read("/usr/bin/ldd")
        .is_ok_and(|ldd| String::from_utf8_lossy(&ldd).contains("musl"));
    [os, cpu, if musl { "musl" } else { "glibc" }]
}

fn runs_here(package: &Package) -> bool {
    let [os, cpu, libc] = platform();
    package.os.allow(os) && package.cpu.allow(cpu) && package.libc.allow(libc)
}

pub fn names_another_platform(name: &str) -> bool {
    let here = platform();
    name.split(['-', '/']).any(|word| {
        PLATFORM_WORDS.split_whitespace().any(|known| known == word) && !here.contains(&word)
    })
}
