//! Builds the guest as a static program, which runs in any image of the server's CPU.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use anyhow::{Context, Result, ensure};

fn main() -> Result<()> {
    for input in ["../guest", "../../Cargo.toml", "../../Cargo.lock"] {
        println!("cargo::rerun-if-changed={input}");
    }
    let out = PathBuf::from(env::var("OUT_DIR")?);
    // Clippy's output is never run, and other systems have no containers.
    let program = match cfg!(clippy) || env::var("CARGO_CFG_TARGET_OS")? != "linux" {
        true => Vec::new(),
        false => fs::read(build_guest(&out)?)?,
    };
    Ok(fs::write(out.join("guest"), program)?)
}

fn build_guest(out: &Path) -> Result<PathBuf> {
    // The outer build holds its own folder's lock. `out` is TARGET/PROFILE/build/CRATE/out.
    let folder = out.ancestors().nth(4);
    let folder = folder.context("OUT_DIR is not in a target folder")?;
    let folder = folder.join("guest");
    // With a target named, the flags spare the macros, which cannot be static. At a fixed address
    // the program has no relocations, whose pages every container would have to copy.
    let target = env::var("TARGET")?;
    let flags = "-Ctarget-feature=+crt-static\x1f-Crelocation-model=static";
    let status = Command::new(env::var("CARGO")?)
        .args(["build", "--locked", "--package", "berth-guest"])
        .args(["--profile", "guest", "--target", &target, "--target-dir"])
        .arg(&folder)
        .env("CARGO_ENCODED_RUSTFLAGS", flags)
        .env("CARGO_BUILD_BUILD_DIR", &folder)
        .env_remove("RUSTC_WORKSPACE_WRAPPER")
        .status()?;
    ensure!(
        status.success(),
        "the guest program did not build. It needs the static C library: libc6-dev on Debian, \
         glibc-static on Fedora."
    );
    Ok(folder.join(target).join("guest/berth-guest"))
}
