//! What npm plans to install, read from `package-lock.json`.

use std::collections::BTreeMap;
use std::path::Path;

use serde::Deserialize;

use crate::Failure;

#[derive(Deserialize)]
pub struct Lockfile {
    /// By location, such as `node_modules/a/node_modules/b`.
    pub packages: BTreeMap<String, Package>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Package {
    resolved: Option<String>,
    link: bool,
    pub bin: BTreeMap<String, String>,
    pub optional_dependencies: BTreeMap<String, String>,
    pub os: Platforms,
    pub cpu: Platforms,
    pub libc: Platforms,
}

#[derive(Default, Deserialize)]
#[serde(untagged)]
pub enum Platforms {
    #[default]
    Any,
    One(String),
    Listed(Vec<String>),
}

impl Platforms {
    /// npm's rule: not excluded with `!`, and listed unless the list only excludes.
    pub fn allow(&self, platform: &str) -> bool {
        let listed = match self {
            Self::Any => return true,
            Self::One(one) => std::slice::from_ref(one),
            Self::Listed(listed) => listed,
        };
        !listed
            .iter()
            .any(|item| item.strip_prefix('!') == Some(platform))
            && (listed.iter().any(|item| item == platform || item == "any")
                || listed.iter().all(|item| item.starts_with('!')))
    }
}

impl Lockfile {
    pub fn read(project: &Path) -> Result<Self, Failure> {
        serde_json::from_slice(&std::fs::read(project.join("package-lock.json"))?)
            .map_err(|error| Failure::npm(format!("cannot read npm's lock file: {error}")))
    }

    /// npm builds a git or folder dependency by running its scripts, some versions even when told
    /// to ignore scripts.
    pub fn check_sources(&self) -> Result<(), Failure> {
        let is_download =
            |source: &str| source.starts_with("https://") || source.starts_with("http://");
        let foreign = |package: &Package| {
            package.link || !package.resolved.as_deref().is_none_or(is_download)
        };
        match self.packages.iter().find(|(_, package)| foreign(package)) {
            None => Ok(()),
            Some((location, _)) => Err(Failure::invalid(format!(
                "{location} comes from git or a local path, not from a registry"
            ))),
        }
    }

    /// Finds a dependency as Node does: beside the dependent first, then further up.
    pub fn resolve(&self, dependent: &str, name: &str) -> Option<(&String, &Package)> {
        Path::new(dependent).ancestors().find_map(|folder| {
            self.packages
                .get_key_value(folder.join("node_modules").join(name).to_str()?)
        })
    }
}
