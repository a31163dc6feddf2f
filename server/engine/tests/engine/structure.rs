//! What the compiler does not hold of the engine's shape: no import cycle, and one owner for each table.

use std::{
    collections::{BTreeMap, BTreeSet},
    fs,
    path::Path,
};

const ROOT: &str = env!("CARGO_MANIFEST_DIR");

/// The top-level modules, each with the number of its group in `lib.rs` and all its source.
fn modules() -> BTreeMap<String, (usize, String)> {
    let source = Path::new(ROOT).join("src");
    let root = fs::read_to_string(source.join("lib.rs")).unwrap();
    let mut modules = BTreeMap::new();
    for (group, lines) in root.split("\n\n").enumerate() {
        for line in lines.lines().map(|line| line.trim_start_matches("pub ")) {
            if let Some(name) = line
                .strip_prefix("mod ")
                .and_then(|it| it.strip_suffix(';'))
            {
                let text =
                    read_all(&source.join(format!("{name}.rs"))) + &read_all(&source.join(name));
                modules.insert(name.to_owned(), (group, text));
            }
        }
    }
    modules
}

fn read_all(path: &Path) -> String {
    match fs::read_dir(path) {
        Ok(entries) => entries.map(|it| read_all(&it.unwrap().path())).collect(),
        Err(_) => fs::read_to_string(path).unwrap_or_default(),
    }
}

fn words(text: &str) -> Vec<&str> {
    let words = text.split(|each: char| !each.is_alphanumeric() && each != '_');
    words.filter(|word| !word.is_empty()).collect()
}

#[test]
fn a_module_imports_only_from_the_groups_above_it() {
    let modules = modules();
    let mut upward = BTreeSet::new();
    for (name, (group, text)) in &modules {
        for path in text.split("crate::").skip(1) {
            let end = if path.starts_with('{') { ';' } else { ':' };
            for word in words(path.split([end, ';']).next().unwrap()) {
                if word != name && modules.get(word).is_some_and(|(other, _)| other >= group) {
                    upward.insert(format!("{name} imports {word}"));
                }
            }
        }
    }
    assert!(modules.len() > 20);
    assert_eq!(upward, BTreeSet::new());
}

#[test]
fn each_table_is_queried_by_one_owner() {
    let schema = read_all(&Path::new(ROOT).join("../../migrations"));
    let mut modules = modules();
    // A backup copies every table.
    modules.remove("backup");
    modules.remove("database");
    let tables = Vec::from_iter(schema.split("CREATE TABLE ").skip(1).map(|it| words(it)[0]));
    assert!(tables.contains(&"chats"));
    for table in tables.into_iter().filter(|table| *table != "facts") {
        let queries = |pair: &[&str]| {
            ["FROM", "INTO", "JOIN", "UPDATE"].contains(&pair[0]) && pair[1] == table
        };
        let owners = modules
            .iter()
            .filter(|(_, (_, text))| words(text).windows(2).any(queries));
        let owners = Vec::from_iter(owners.map(|(name, _)| name));
        assert_eq!(owners.len(), 1, "{table} is queried by {owners:?}");
    }
}
