//! Generates `crate::i18n` from `locales/`. `leptos_i18n_build` does the same, but brings ICU's
//! data generator and a TLS stack with it.

use std::{env, error::Error, fs, path::Path};

use leptos_i18n_parser::parse_locales::{
    options::{Config, ParseOptions},
    parse_locales,
};

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed=locales");
    let mut namespaces = Vec::new();
    for file in fs::read_dir("locales/en")? {
        namespaces.extend(
            file?
                .path()
                .file_stem()
                .map(|name| name.to_string_lossy().into_owned()),
        );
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

    let code = leptos_i18n_codegen::gen_code(&locales, None, false, None, false)?;
    let file = Path::new(&env::var("OUT_DIR")?).join("i18n.rs");
    Ok(fs::write(file, code.to_string())?)
}
