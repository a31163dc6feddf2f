//! The files that name tools outright.

use berth_model::Recipe;
use serde_json::Value;

use crate::draft::{Draft, entries, scalar};

/// Each holds one version.
const VERSION_FILES: [(&str, &str); 4] = [
    (".nvmrc", "node"),
    (".node-version", "node"),
    (".python-version", "python"),
    (".java-version", "java"),
];

/// Returns whether the repository has a recipe of Berth's own, which then stands alone.
pub fn whole_recipe(draft: &mut Draft) -> bool {
    let file = Recipe::FILE;
    let recipe = draft.data(file);
    for (key, value) in entries(&recipe) {
        match (key.as_str(), value) {
            ("tools", Value::Array(tools)) => {
                for tool in tools.iter().filter_map(scalar) {
                    draft.tool(file, &tool, "");
                }
            }
            ("tools", Value::Object(_)) => read_tools(draft, file, value),
            ("setup", Value::String(script)) => draft.step(script),
            ("check", Value::String(command)) => draft.check(command),
            ("variables", Value::Object(_)) => read_variables(draft, file, value),
            _ => draft.unusable(file, key),
        }
    }
    !recipe.is_null()
}

pub fn read(draft: &mut Draft) {
    for file in ["mise.toml", ".mise.toml", ".config/mise.toml"] {
        let settings = draft.data(file);
        read_tools(draft, file, &settings["tools"]);
        read_variables(draft, file, &settings["env"]);
        if !settings["hooks"].is_null() {
            draft.unusable(file, "hooks");
        }
    }
    for line in lines(draft, ".tool-versions") {
        // Further versions are fallbacks.
        let mut words = line.split_whitespace();
        let name = words.next().unwrap_or_default();
        draft.tool(".tool-versions", name, words.next().unwrap_or_default());
    }
    for (file, name) in VERSION_FILES {
        match lines(draft, file).first() {
            // pyenv also takes the name of an environment.
            Some(version) if name == "python" && !version.starts_with(char::is_numeric) => {
                draft.unusable(file, version)
            }
            Some(version) => draft.tool(file, name, version),
            None => {}
        }
    }
    for file in ["rust-toolchain.toml", "rust-toolchain"] {
        match &lines(draft, file)[..] {
            [] => {}
            [channel] if !channel.contains(['[', '=']) => draft.tool(file, "rust", channel),
            _ => {
                let toolchain = &draft.data(file)["toolchain"];
                let channel = toolchain["channel"].as_str().unwrap_or_default();
                draft.tool(file, "rust", channel);
                for target in toolchain["targets"].as_array().into_iter().flatten() {
                    draft.unusable(file, &format!("target {target}"));
                }
            }
        }
    }
}

fn read_tools(draft: &mut Draft, file: &str, tools: &Value) {
    for (name, wanted) in entries(tools) {
        let first = wanted.get(0).unwrap_or(wanted);
        let version = scalar(first.get("version").unwrap_or(first));
        draft.tool(file, name, &version.unwrap_or_default());
    }
}

fn read_variables(draft: &mut Draft, file: &str, variables: &Value) {
    for (name, value) in entries(variables) {
        // A template can run commands.
        match scalar(value).filter(|value| !value.contains("{{") && !value.contains("{%")) {
            Some(value) => draft.variable(file, name, &value),
            None => draft.unusable(file, &format!("env.{name}")),
        }
    }
}

/// Without comments and empty lines.
fn lines(draft: &mut Draft, file: &str) -> Vec<String> {
    let text = draft.text(file).unwrap_or_default();
    let lines = text.lines().filter_map(|line| line.split('#').next());
    let lines = lines.map(str::trim).filter(|line| !line.is_empty());
    lines.map(str::to_owned).collect()
}
