//! The host's Node.js. Only the files that it needs are shared, as its prefix may be someone's home.

use std::path::{Component, Path, PathBuf};

use anyhow::Context;
use serde::Deserialize;

use super::diagnosis::output_of;
use crate::HostFault;

const PREFIX: &str = "/opt/node";
pub const BIN: &str = "/opt/node/bin";
const OLDEST_MAJOR: u64 = 22;

/// Node is asked, since what is on `PATH` may be a version manager's shim.
const DESCRIBE: &str = "process.report.excludeNetwork = true; JSON.stringify({ \
    version: process.versions.node, program: process.execPath, \
    libraries: process.report.getReport().sharedObjects })";

#[derive(Clone, Default)]
pub struct Node {
    pub version: String,
    /// Host paths, each with its path inside.
    pub binds: Vec<(PathBuf, PathBuf)>,
    /// Link targets, each with the link's path inside.
    pub links: Vec<(PathBuf, PathBuf)>,
}

#[derive(Deserialize)]
struct Description {
    version: String,
    program: PathBuf,
    libraries: Vec<PathBuf>,
}

impl Node {
    pub async fn find() -> Result<Self, HostFault> {
        let program = which::which("node").map_err(|_| HostFault::NoNode)?;
        let description = output_of(&program, &["-p", DESCRIBE]).await?;
        let Description {
            version,
            program,
            libraries,
        } = serde_json::from_str(&description)
            .with_context(|| format!("{} is not Node.js", program.display()))
            .map_err(HostFault::other)?;
        if !semver::Version::parse(&version).is_ok_and(|found| found.major >= OLDEST_MAJOR) {
            return Err(HostFault::OldNode { found: version });
        }
        let mut node = Self {
            version,
            ..Self::default()
        };
        let prefix = program.ancestors().nth(2).unwrap_or(Path::new("/"));
        let inside = node.share(&program, "bin/node");
        node.link(inside, "node");

        let libraries = libraries.iter().filter(|library| library.is_absolute());
        for library in libraries.map(|library| without_dots(library)) {
            if library == program || is_system(&library) {
                continue;
            }
            // Conda finds its libraries relative to the program, others by their full path.
            let inside = match library.strip_prefix(prefix) {
                Ok(relative) if !is_system(&program) => Path::new(PREFIX).join(relative),
                _ => library.clone(),
            };
            node.binds.push((library, inside));
        }

        if let Some(npm) = find_npm(prefix) {
            let inside = node.share(&npm, "lib/node_modules/npm");
            node.link(inside.join("bin/npm-cli.js"), "npm");
            node.link(inside.join("bin/npx-cli.js"), "npx");
        }
        Ok(node)
    }

    /// Returns where `host` is found inside.
    fn share(&mut self, host: &Path, relative: &str) -> PathBuf {
        if is_system(host) {
            return host.to_owned();
        }
        let inside = Path::new(PREFIX).join(relative);
        self.binds.push((host.to_owned(), inside.clone()));
        inside
    }

    fn link(&mut self, target: PathBuf, name: &str) {
        let inside = Path::new(BIN).join(name);
        if target != inside {
            self.links.push((target, inside));
        }
    }
}

fn find_npm(prefix: &Path) -> Option<PathBuf> {
    let bundled = prefix.join("lib/node_modules/npm/bin/npm-cli.js");
    let script = [Some(bundled), which::which("npm").ok()]
        .into_iter()
        .filter_map(|candidate| candidate?.canonicalize().ok())
        .find(|script| script.ends_with("npm/bin/npm-cli.js"))?;
    script.ancestors().nth(2).map(Path::to_owned)
}

fn is_system(path: &Path) -> bool {
    ["/usr", "/bin", "/lib", "/lib64"]
        .iter()
        .any(|folder| path.starts_with(folder))
}

/// Unlike `canonicalize`, this keeps the name by which the loader asks for a library.
fn without_dots(path: &Path) -> PathBuf {
    let mut plain = PathBuf::new();
    for component in path.components() {
        if component == Component::ParentDir {
            plain.pop();
        } else {
            plain.push(component);
        }
    }
    plain
}
