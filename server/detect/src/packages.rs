//! A repository whose top folder is no project, and whose subfolders are.

use std::collections::BTreeSet;

use berth_model::Recipe;

use crate::{Files, draft::Draft, languages, pins};

/// They have manifests, and are not what the repository is about.
const ASIDE: [&str; 8] = [
    "doc",
    "docs",
    "example",
    "examples",
    "node_modules",
    "samples",
    "third_party",
    "vendor",
];

/// Whether a folder of this name is worth a look. Such a name is one word to a shell.
pub fn may_be_package(name: &str) -> bool {
    name.starts_with(char::is_alphanumeric)
        && name
            .chars()
            .all(|it| it.is_alphanumeric() || "._-".contains(it))
        && !ASIDE.contains(&name)
}

pub fn read(draft: &mut Draft) {
    let files = draft.files;
    let folders = files
        .keys()
        .filter_map(|path| Some(path.split_once('/')?.0));
    for folder in BTreeSet::from_iter(folders.filter(|it| may_be_package(it))) {
        let prefix = format!("{folder}/");
        let inside = files.iter().filter_map(|(path, bytes)| {
            Some((path.strip_prefix(&prefix)?.to_owned(), bytes.clone()))
        });
        let inside = Files::from_iter(inside);
        let mut package = Draft::new(&inside);
        pins::read(&mut package);
        languages::read(&mut package);
        let package = package.finish();
        let recipe = package.recipe;
        if recipe.script.is_empty() {
            continue;
        }
        for source in package.sources {
            draft.has(&format!("{prefix}{source}"));
        }
        for (file, what) in package.unusable.iter().filter_map(|it| it.split_once(": ")) {
            draft.unusable(&format!("{prefix}{file}"), what);
        }
        for tool in &recipe.tools {
            draft.tool(folder, tool, "");
        }
        if recipe.script.contains(Recipe::VENV) {
            // One for all of them, since only one can be on `PATH`.
            draft.variable(folder, Recipe::VENV, ".venv");
        }
        draft.step(&format!(
            "(cd {folder}; {})",
            recipe.script.replace('\n', "; ")
        ));
        if !recipe.check.is_empty() {
            draft.check(&format!("(cd {folder} && {})", recipe.check));
        }
    }
}
