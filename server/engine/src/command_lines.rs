//! Commands and variables as people type them into a form.

use std::collections::HashSet;

use berth_model::{Field, Problem, limits, validate};

use crate::Result;

/// Split as a shell would, with no expansion.
pub fn words(text: &str) -> Result<Vec<String>> {
    validate::within(text, limits::VALUE_CHARS, Field::Command)?;
    shlex::split(&text.replace("\r\n", "\n"))
        .filter(|_| !text.contains('\0'))
        .ok_or(Problem::Malformed(Field::Command))
}

pub fn clean_variables(
    variables: &mut Vec<(String, String)>,
    taken: &mut HashSet<String>,
) -> Result<()> {
    variables.retain(|(name, value)| !name.trim().is_empty() || !value.trim().is_empty());
    for (name, value) in variables {
        *name = variable(name, taken)?;
        *value = value.trim().to_owned();
        validate::within(value, limits::VALUE_CHARS, Field::Variable)?;
        if value.contains('\0') {
            return Err(Problem::Malformed(Field::Variable));
        }
    }
    Ok(())
}

pub fn variable(name: &str, taken: &mut HashSet<String>) -> Result<String> {
    let name = validate::value(name, Field::Variable)?.trim_start_matches('$');
    if name.is_empty() {
        return Err(Problem::Empty(Field::Variable));
    }
    let well_formed = name
        .chars()
        .all(|each| each.is_ascii_alphanumeric() || each == '_')
        && !name.starts_with(char::is_numeric);
    if well_formed && taken.insert(name.to_owned()) {
        Ok(name.to_owned())
    } else {
        Err(Problem::Malformed(Field::Variable))
    }
}
