//! Environment variables as lines of `NAME=value`.

use berth_model::{Problem, not_variable};

pub fn parse_variables(text: &str) -> Result<Vec<(String, String)>, Problem> {
    let variable = |line: &str| {
        let (name, value) = line.split_once('=').ok_or_else(|| not_variable(line))?;
        let name = name.trim_start_matches("export ").trim();
        Ok((name.to_owned(), value.to_owned()))
    };
    let lines = text.lines().map(str::trim);
    lines
        .filter(|line| !line.is_empty())
        .map(variable)
        .collect()
}

pub fn variable_lines(variables: &[(String, String)]) -> String {
    let line = |(name, value): &(String, String)| format!("{name}={value}");
    variables.iter().map(line).collect::<Vec<_>>().join("\n")
}
