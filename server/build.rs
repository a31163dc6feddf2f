//! Builds the browser half and embeds it with the other assets, so that plain Cargo gives one
//! complete binary.

use std::{
    collections::BTreeMap,
    env,
    fmt::Write as _,
    fs,
    io::Write as _,
    path::{Path, PathBuf},
    process::Command,
};

use anyhow::{Context, Result, anyhow, ensure};
use sha2::{Digest, Sha256};

const WASM_TARGET: &str = "wasm32-unknown-unknown";
const INPUTS: [&str; 5] = [
    "../app",
    "../frontend",
    "../Cargo.toml",
    "../Cargo.lock",
    "assets",
];

/// A file's name below the assets' address, and its contents.
type Asset = (String, Vec<u8>);

/// The files, without their extension, that each deferred module consists of.
type Modules = BTreeMap<String, Vec<String>>;

include!("src/http/stylesheet.rs");

fn main() -> Result<()> {
    for input in INPUTS {
        println!("cargo::rerun-if-changed={input}");
    }
    let out = PathBuf::from(env::var("OUT_DIR")?);
    let release = env::var("PROFILE")? == "release";

    if release && loader_reads_packed_relocations()? {
        println!("cargo::rustc-link-arg-bins=-Wl,-z,pack-relative-relocs");
    }

    let mut assets = Vec::new();
    // A debug build reads the stylesheets for each request, so that an edit needs no build.
    if release {
        println!("cargo::rerun-if-changed=../style");
        assets.push(("berth.css".to_owned(), stylesheet("../style")?));
    }
    collect(Path::new("assets"), "", &mut assets)?;
    let mut modules = Modules::new();
    // Clippy's output is never run.
    if !cfg!(clippy) {
        let wasm = build_frontend(&out, release)?;
        let folder = out.join("browser");
        if folder.exists() {
            fs::remove_dir_all(&folder)?;
        }
        let main = out.join("main.wasm");
        modules = split(&wasm, &main, &folder)?;
        bind(&main, &folder)?;
        collect(&folder, "", &mut assets)?;
    }
    embed(&assets, &modules, &out, release)
}

/// Unpacked, they are 3 MiB that every start reads. glibc has the format since 2.36.
fn loader_reads_packed_relocations() -> Result<bool> {
    let target = env::var("TARGET")?;
    if target != env::var("HOST")? || !target.ends_with("-linux-gnu") {
        return Ok(false);
    }
    let answer = Command::new("getconf").arg("GNU_LIBC_VERSION").output();
    let version = answer.map_or(Ok(String::new()), |answer| String::from_utf8(answer.stdout))?;
    let minor = version
        .trim()
        .strip_prefix("glibc 2.")
        .and_then(|rest| rest.split('.').next());
    Ok(minor.and_then(|minor| minor.parse().ok()) >= Some(36))
}

fn collect(folder: &Path, prefix: &str, assets: &mut Vec<Asset>) -> Result<()> {
    for path in sorted_entries(folder)? {
        let name = format!("{prefix}{}", path.strip_prefix(folder)?.display());
        if path.is_dir() {
            collect(&path, &format!("{name}/"), assets)?;
        } else {
            assets.push((name, fs::read(path)?));
        }
    }
    Ok(())
}

fn build_frontend(out: &Path, release: bool) -> Result<PathBuf> {
    let libraries = Command::new(env::var("RUSTC")?)
        .args(["--print", "target-libdir", "--target", WASM_TARGET])
        .output()?;
    ensure!(
        Path::new(String::from_utf8(libraries.stdout)?.trim()).is_dir(),
        "Rust's {WASM_TARGET} target is missing. Install it with `rustup target add {WASM_TARGET}`, \
         or use `make run`, which provides a toolchain that has it."
    );

    // The outer build holds its own folder's lock. `out` is TARGET/PROFILE/build/CRATE/out.
    let target = out
        .ancestors()
        .nth(4)
        .context("OUT_DIR is not in a target folder")?
        .join("frontend");
    let (profile, folder) = if release {
        ("wasm-release", "wasm-release")
    } else {
        ("dev", "debug")
    };
    // The flag changes the markup, on which the two halves must agree. No other flag suits WASM.
    let flags = match env::var_os("CARGO_CFG_ERASE_COMPONENTS") {
        Some(_) => "--cfg\x1ferase_components",
        None => "",
    };
    let status = Command::new(env::var("CARGO")?)
        .args(["build", "--locked", "--package", "berth-frontend"])
        .args([
            "--target",
            WASM_TARGET,
            "--profile",
            profile,
            "--target-dir",
        ])
        .arg(&target)
        .env("CARGO_ENCODED_RUSTFLAGS", flags)
        .env("CARGO_BUILD_BUILD_DIR", &target)
        .env_remove("RUSTC_WORKSPACE_WRAPPER")
        .status()?;
    ensure!(status.success(), "the browser half did not build");
    Ok(target
        .join(WASM_TARGET)
        .join(folder)
        .join("berth_frontend.wasm"))
}

/// Moves the code of `berth_app::Deferred` views into files of their own.
fn split(wasm: &Path, main: &Path, folder: &Path) -> Result<Modules> {
    let wasm = fs::read(wasm)?;
    let mut options = wasm_split_cli_support::Options::new(&wasm);
    options.output_dir = folder;
    options.main_out_path = main;
    options.main_module = "./berth.js";
    options.link_name = "./deferred.js";
    let split = wasm_split_cli_support::transform(options).map_err(|error| anyhow!(error))?;
    Ok(Modules::from_iter(split.prefetch_map))
}

fn bind(wasm: &Path, folder: &Path) -> Result<()> {
    wasm_bindgen_cli_support::Bindgen::new()
        .input_path(wasm)
        .out_name("berth")
        .web(true)?
        .typescript(false)
        .demangle(false)
        // The deferred modules import these.
        .keep_lld_exports(true)
        .remove_name_section(true)
        .remove_producers_section(true)
        .generate(folder)
}

fn embed(assets: &[Asset], modules: &Modules, out: &Path, compress: bool) -> Result<()> {
    let mut digest = Sha256::new();
    let mut table = String::new();
    for (place, (name, bytes)) in assets.iter().enumerate() {
        digest.update(name);
        digest.update(bytes);
        let include = |extension: &str, bytes: &[u8]| -> Result<String> {
            let file = out.join(format!("{place}.{extension}"));
            fs::write(&file, bytes)?;
            Ok(format!("include_bytes!({file:?})"))
        };
        let plain = include("plain", bytes)?;
        let mut encoded = String::new();
        if compress {
            write!(encoded, "(\"br\", {}), ", include("br", &brotli(bytes)?)?)?;
            write!(encoded, "(\"gzip\", {})", include("gz", &gzip(bytes)?)?)?;
        }
        writeln!(
            table,
            "Asset {{ name: {name:?}, plain: {plain}, encoded: &[{encoded}] }},"
        )?;
    }
    let hash = u64::from_be_bytes(digest.finalize()[..8].try_into()?);
    let modules = modules
        .iter()
        .map(|(name, files)| format!("({name:?}, &{files:?}),"));
    let code = format!(
        "pub const ROOT: &str = \"/assets/{hash:016x}\";\nstatic ASSETS: &[Asset] = &[{table}];\n\
         static MODULES: &[(&str, &[&str])] = &[{}];",
        String::from_iter(modules)
    );
    Ok(fs::write(out.join("assets.rs"), code)?)
}

fn brotli(bytes: &[u8]) -> Result<Vec<u8>> {
    let mut packed = Vec::new();
    brotli::BrotliCompress(&mut &*bytes, &mut packed, &Default::default())?;
    Ok(packed)
}

fn gzip(bytes: &[u8]) -> Result<Vec<u8>> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::best());
    encoder.write_all(bytes)?;
    Ok(encoder.finish()?)
}
