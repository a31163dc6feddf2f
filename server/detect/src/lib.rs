//! Proposes a project's environment from what its repository says of itself.
//!
//! This crate takes the content of files and returns text. It runs nothing, and knows nothing of
//! containers.

mod devcontainer;
mod draft;
mod languages;
mod packages;
mod pins;
pub mod tools;

use std::collections::BTreeMap;

use berth_model::{Proposal, Recipe};
use draft::Draft;
pub use packages::may_be_package;

/// The files whose content [`propose`] wants.
pub const READ: [&str; 19] = [
    Recipe::FILE,
    "mise.toml",
    ".mise.toml",
    ".config/mise.toml",
    ".tool-versions",
    ".nvmrc",
    ".node-version",
    ".python-version",
    ".java-version",
    "rust-toolchain.toml",
    "rust-toolchain",
    "go.mod",
    "package.json",
    "pyproject.toml",
    "pom.xml",
    "build.gradle",
    "build.gradle.kts",
    ".devcontainer/devcontainer.json",
    ".devcontainer.json",
];

/// The files of which it only wants to know that they are there. A set-up runs again when one of
/// these or of [`READ`] changes.
pub const NOTED: [&str; 23] = [
    "package-lock.json",
    "npm-shrinkwrap.json",
    "pnpm-lock.yaml",
    "yarn.lock",
    ".yarnrc.yml",
    "bun.lock",
    "bun.lockb",
    "uv.lock",
    "poetry.lock",
    "Pipfile",
    "Pipfile.lock",
    "setup.py",
    "requirements.txt",
    "requirements-dev.txt",
    "requirements-test.txt",
    "requirements_dev.txt",
    "dev-requirements.txt",
    "test-requirements.txt",
    "manage.py",
    "go.sum",
    "Cargo.toml",
    "Cargo.lock",
    "gradlew",
];

/// A larger file of [`READ`] is named as unreadable.
pub const FILE_BYTES: usize = 512 * 1024;

/// By path. It may also hold a `devcontainer.json` in a folder below `.devcontainer`, and the same
/// files of each folder that [`may_be_package`].
pub type Files = BTreeMap<String, Vec<u8>>;

pub fn propose(files: &Files) -> Proposal {
    let mut draft = Draft::new(files);
    if !pins::whole_recipe(&mut draft) {
        // The first to name a tool's version wins.
        pins::read(&mut draft);
        devcontainer::read_tools(&mut draft);
        languages::read(&mut draft);
        if !draft.has_steps() {
            packages::read(&mut draft);
        }
        devcontainer::read_rest(&mut draft);
    }
    draft.finish()
}
