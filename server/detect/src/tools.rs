//! Tools by name, and where mise gets them.

/// Other names, each with ours.
const ALIASES: [(&str, &str); 6] = [
    ("nodejs", "node"),
    ("golang", "go"),
    ("openjdk", "java"),
    ("postgres", "postgresql"),
    ("github-cli", "gh"),
    ("python3", "python"),
];

/// mise would build these from source, or needs GitHub's API and so its rate limit, or needs a
/// program of their own to manage them. conda-forge has them built. Each with its name there.
const PREBUILT: [(&str, &str); 12] = [
    ("gh", "gh"),
    ("git-lfs", "git-lfs"),
    ("go", "go"),
    ("gradle", "gradle"),
    ("java", "openjdk"),
    ("maven", "maven"),
    ("node", "nodejs"),
    ("postgresql", "postgresql"),
    ("python", "python"),
    ("ruby", "ruby"),
    ("rust", "rust"),
    ("uv", "uv"),
];

/// What a repository gets that asks for Node.js's long-term release, or for no version.
pub const NODE: &str = "24";

/// `name@version` from that, from `name version` or from a name alone. `None` if it is no tool.
pub fn clean(text: &str) -> Option<String> {
    let words = Vec::from_iter(text.split_whitespace());
    let (name, version) = match words[..] {
        [tool] => split(tool),
        [name, version] => (name, version),
        _ => return None,
    };
    let lower = name.to_lowercase();
    let alias = ALIASES.iter().find(|(other, _)| *other == lower);
    let name = match alias {
        Some((_, ours)) => ours,
        None if name.contains(':') => name,
        None => &*lower,
    };
    let version = version.to_lowercase();
    let version = match (name, version.trim_end_matches(".x")) {
        ("node", version) if version.starts_with("lts") => node_release(version),
        (_, "" | "stable" | "current" | "node" | "*") => "latest",
        // A JDK's version begins with its vendor, and conda-forge has few of the updates.
        ("java", version) if version.contains(|it: char| it.is_ascii_digit()) => {
            let from_number = version.trim_start_matches(|it: char| !it.is_ascii_digit());
            let feature = from_number.strip_prefix("1.").unwrap_or(from_number);
            feature.split(|it: char| !it.is_ascii_digit()).next()?
        }
        (_, version) => version.strip_prefix('v').unwrap_or(version),
    };
    let fits = |text: &str, others: &str| {
        text.starts_with(|first: char| first.is_ascii_alphanumeric())
            && (text.chars()).all(|it| it.is_ascii_alphanumeric() || others.contains(it))
            && text.len() <= 100
    };
    let is_sound = fits(name, ":@/._-") && fits(version, "._+-") && version != "system";
    is_sound.then(|| format!("{name}@{version}"))
}

fn node_release(version: &str) -> &'static str {
    match version.rsplit('/').next() {
        Some("gallium") => "16",
        Some("hydrogen") => "18",
        Some("iron") => "20",
        Some("jod") => "22",
        _ => NODE,
    }
}

/// The name and the version. An npm scope's `@` belongs to the name.
pub fn split(tool: &str) -> (&str, &str) {
    let parts = tool.rsplit_once('@');
    parts
        .filter(|(_, version)| !version.contains('/'))
        .unwrap_or((tool, ""))
}

/// What to ask mise for, until one works. A name with a colon says so itself.
pub fn sources(tool: &str) -> Vec<String> {
    let (name, version) = split(tool);
    let prebuilt = PREBUILT.iter().find(|(ours, _)| *ours == name);
    let names = match (name, prebuilt) {
        _ if name.contains(':') => vec![name.to_owned()],
        (_, Some((_, there))) => vec![format!("conda:{there}"), name.to_owned()],
        ("yarn", _) if version != "latest" && version.split('.').next() != Some("1") => {
            vec!["npm:@yarnpkg/cli-dist".to_owned()]
        }
        ("yarn" | "pnpm", _) => vec![format!("npm:{name}")],
        _ => vec![name.to_owned(), format!("conda:{name}")],
    };
    Vec::from_iter(names.iter().map(|name| format!("{name}@{version}")))
}
