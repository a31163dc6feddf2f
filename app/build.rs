//! Generates `crate::i18n` and the table of sentences from `locales/`, and the `Icon` enum from the sprite.

use std::{env, error::Error, fs, path::Path};

use leptos_i18n_parser::parse_locales::{
    options::{Config, ParseOptions},
    parse_locales,
};
use serde_json::Value;

const SPRITE: &str = "../server/assets/icons.svg";
/// The groups of texts that `wording::sentence` finds by the name of an enum's variant.
const GROUPS: [&str; 6] = [
    "problem",
    "stop",
    "review/doubt",
    "review/problem",
    "audit/deed",
    "chat/notice",
];

fn main() -> Result<(), Box<dyn Error>> {
    let folder = env::var("OUT_DIR")?;
    fs::write(Path::new(&folder).join("i18n.rs"), translations()?)?;
    fs::write(Path::new(&folder).join("sentences.rs"), sentences()?)?;
    Ok(fs::write(Path::new(&folder).join("icon.rs"), icons()?)?)
}

fn sentences() -> Result<String, Box<dyn Error>> {
    let mut rows = String::new();
    for locale in ["en", "ru"] {
        let mut paths = GROUPS.map(String::from).to_vec();
        while let Some(path) = paths.pop() {
            let (file, pointer) = path.split_at(path.find('/').unwrap_or(path.len()));
            let texts = fs::read_to_string(format!("locales/{locale}/{file}.json"))?;
            match serde_json::from_str::<Value>(&texts)?.pointer(pointer) {
                Some(Value::String(text)) => rows += &format!("(\"{locale}/{path}\", {text:?}),"),
                Some(Value::Object(group)) => {
                    paths.extend(group.keys().map(|key| format!("{path}/{key}")))
                }
                _ => return Err(format!("{locale} has no texts at {path}").into()),
            }
        }
    }
    Ok(format!("&[{rows}]"))
}

/// `<symbol id="trash-2">` becomes `Icon::Trash2`, whose string is the id.
fn icons() -> Result<String, Box<dyn Error>> {
    println!("cargo::rerun-if-changed={SPRITE}");
    let mut variants = String::new();
    for symbol in fs::read_to_string(SPRITE)?.split("<symbol id=\"").skip(1) {
        let (id, _) = symbol.split_once('"').ok_or("a symbol's id has no end")?;
        let capitalised = |word: &str| word[..1].to_uppercase() + &word[1..];
        let name: String = id.split('-').map(capitalised).collect();
        variants += &format!("#[strum(serialize = {id:?})] {name},\n");
    }
    Ok(format!(
        "#[derive(Clone, Copy, PartialEq, strum::IntoStaticStr)] pub enum Icon {{\n{variants}}}"
    ))
}

/// `leptos_i18n_build` does the same, but brings ICU's data generator and a TLS stack with it.
fn translations() -> Result<String, Box<dyn Error>> {
    println!("cargo::rerun-if-changed=locales");
    let mut namespaces = Vec::new();
    for file in fs::read_dir("locales/en")? {
        let name = file?.file_name().to_string_lossy().into_owned();
        namespaces.extend(name.strip_suffix(".json").map(str::to_owned));
    }
    namespaces.sort();
    let config = Config::new("en")?
        .add_locale("ru")?
        .add_namespaces(namespaces)?
        .parse_options(ParseOptions::new().interpolate_display(true));
    let locales = parse_locales(None, config)?;

    for error in locales.diag.errors().iter() {
        println!("cargo::error={error}");
    }
    // The parser only warns of a missing translation.
    for warning in locales.diag.warnings().iter() {
        println!("cargo::error={warning}");
    }

    Ok(leptos_i18n_codegen::gen_code(&locales, None, false, None, false)?.to_string())
}
