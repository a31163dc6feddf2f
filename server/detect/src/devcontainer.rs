//! The part of `devcontainer.json` that needs no root, no image and nothing of the host.

use serde_json::Value;

use crate::{
    draft::{Draft, entries, scalar},
    tools,
};

/// The features and images that are only a tool, by the last part of their name.
const TOOLS: [(&str, &str); 9] = [
    ("node", "node"),
    ("javascript-node", "node"),
    ("typescript-node", "node"),
    ("python", "python"),
    ("go", "go"),
    ("rust", "rust"),
    ("java", "java"),
    ("github-cli", "gh"),
    ("git-lfs", "git-lfs"),
];
/// Every workspace has what these features bring.
const PRESENT: [&str; 2] = ["git", "common-utils"];
const COMMANDS: [&str; 3] = [
    "onCreateCommand",
    "updateContentCommand",
    "postCreateCommand",
];
const UNUSABLE: [&str; 11] = [
    "build",
    "dockerFile",
    "dockerComposeFile",
    "initializeCommand",
    "postStartCommand",
    "postAttachCommand",
    "mounts",
    "runArgs",
    "privileged",
    "capAdd",
    "securityOpt",
];
const NEEDS_ROOT: [&str; 7] = ["sudo", "apt", "apt-get", "apk", "dnf", "yum", "docker"];

fn settings(draft: &mut Draft) -> (String, Value) {
    let standard = [".devcontainer/devcontainer.json", ".devcontainer.json"];
    let known = draft.files.keys().map(String::as_str);
    let nested = known.filter(|file| file.ends_with("/devcontainer.json"));
    let mut files = standard.into_iter().chain(nested);
    let file = files.find(|file| draft.files.contains_key(*file));
    let file = file.unwrap_or(standard[0]).to_owned();
    let settings = draft.data(&file);
    (file, settings)
}

pub fn read_tools(draft: &mut Draft) {
    let (file, settings) = settings(draft);
    for (feature, options) in entries(&settings["features"]) {
        let version = scalar(options.get("version").unwrap_or(options));
        let version = version.filter(|it| it.contains(|each: char| each.is_ascii_digit()));
        match (tool_of(feature), version) {
            (Some("node"), None) if !draft.files.contains_key("package.json") => {
                draft.tool(&file, "node", tools::NODE);
            }
            // The language's own files know the version better.
            (Some("node"), None) => {}
            (Some(tool), version) => draft.tool(&file, tool, &version.unwrap_or_default()),
            (None, _) if PRESENT.contains(&last_name(feature)) => {}
            (None, _) => draft.unusable(&file, feature),
        }
    }
    if let Some(image) = settings["image"].as_str() {
        // A tag such as `1-3.12-bookworm` has the image's own version first.
        let tag = image.rsplit_once(':').map_or("", |(_, tag)| tag);
        let mut versions = tag.split('-').filter(|it| it.starts_with(char::is_numeric));
        match (
            tool_of(image),
            versions.next_back().filter(|it| it.len() > 1),
        ) {
            (Some(tool), Some(version)) => draft.tool(&file, tool, version),
            _ => draft.unusable(&file, &format!("image {image}")),
        }
    }
}

pub fn read_rest(draft: &mut Draft) {
    let (file, settings) = settings(draft);
    for key in UNUSABLE.into_iter().filter(|key| !settings[key].is_null()) {
        match settings[key]["dockerfile"].as_str() {
            Some(dockerfile) => draft.unusable(&file, &format!("{key} ({dockerfile})")),
            None => draft.unusable(&file, key),
        }
    }
    for command in COMMANDS.iter().flat_map(|key| commands(&settings[key])) {
        let command = (command.replace("${containerWorkspaceFolder}", "${PWD}"))
            .replace("${localWorkspaceFolder}", "${PWD}");
        let mut words = command.split(|it: char| it.is_whitespace() || ";&|('\"".contains(it));
        let is_substituted = ["${local", "${container"]
            .iter()
            .any(|it| command.contains(it));
        if is_substituted || words.any(|word| NEEDS_ROOT.contains(&word)) {
            draft.unusable(&file, &command);
        } else if command.contains("cd ") {
            // Each command starts in the project.
            draft.step(&format!("({command})"));
        } else if !command.trim().is_empty() {
            draft.step(&command);
        }
    }
    for (name, value) in entries(&settings["containerEnv"]).chain(entries(&settings["remoteEnv"])) {
        match scalar(value) {
            // It would read a variable of the host.
            Some(value) if value.contains("${localEnv:") => draft.secret(name),
            Some(value) if !value.contains("${") => draft.variable(&file, name, &value),
            _ => draft.unusable(&file, name),
        }
    }
    for (name, _) in entries(&settings["secrets"]) {
        draft.secret(name);
    }
}

/// A command is a line for the shell, a list of words, or an object of several commands.
fn commands(command: &Value) -> Vec<String> {
    match command {
        Value::String(line) => vec![line.clone()],
        Value::Array(words) => {
            let words = words.iter().filter_map(Value::as_str);
            shlex::try_join(words).into_iter().collect()
        }
        _ => entries(command).flat_map(|(_, it)| commands(it)).collect(),
    }
}

fn last_name(reference: &str) -> &str {
    let name = reference.rsplit('/').next().unwrap_or_default();
    name.split([':', '@']).next().unwrap_or_default()
}

fn tool_of(reference: &str) -> Option<&'static str> {
    let found = TOOLS.iter().find(|(name, _)| *name == last_name(reference));
    found.map(|(_, tool)| *tool)
}
