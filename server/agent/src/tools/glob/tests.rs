//! Globs, against a plain way of matching them.

use std::{
    io::Write,
    process::{Command, Stdio},
};

use berth_seeded::cases;
use proptest::{collection::vec, prelude::*, sample::select};

use super::to_regex;

/// The paths that the real grep finds, as in the list tool. `None` if it refuses the expression.
fn grep(glob: &str, paths: &[String]) -> Option<Vec<String>> {
    let (input, mut writer) = std::io::pipe().unwrap();
    paths
        .iter()
        .for_each(|path| write!(writer, "{path}\0").unwrap());
    drop(writer);
    let mut grep = Command::new("grep");
    grep.args(["-azE", "-e", &to_regex(glob)])
        .env("LC_ALL", "C.UTF-8");
    let output = grep.stdin(Stdio::from(input)).output().unwrap();
    let found = String::from_utf8(output.stdout).unwrap();
    output
        .stderr
        .is_empty()
        .then(|| found.split_terminator('\0').map(String::from).collect())
}

fn matches(parts: &[&str], path: &str) -> bool {
    let Some((part, parts)) = parts.split_first() else {
        return path.is_empty();
    };
    let takes = |start: &str| match *part {
        "*a" => start.ends_with('a') && !start.contains('/'),
        "/**/" => start.starts_with('/') && start.ends_with('/'),
        "?" => start.len() == 1 && start != "/",
        "[!a]" => start.len() == 1 && start != "/" && start != "a",
        "[a-b]" => start == "a" || start == "b",
        "[]a]" => start == "]" || start == "a",
        "{a,{b,ab}}" => matches!(start, "a" | "b" | "ab"),
        literal => start == literal.trim_start_matches('\\'),
    };
    (0..=path.len()).any(|end| takes(&path[..end]) && matches(parts, &path[end..]))
}

proptest! {
    #![proptest_config(cases(150))]

    #[test]
    fn a_glob_finds_what_it_says(
        anchor in "/?",
        parts in vec(select(vec!["a", "b", "a/", ".a", "+", "(", "\\[", "\\*", "*a", "/**/", "?", "[!a]", "[a-b]", "[]a]", "{a,{b,ab}}"]), 1..4),
        paths in vec("[ab.+(*\\[\\]]{1,2}(/[ab]{1,2}){0,2}", 200),
    ) {
        let glob = anchor + &parts.concat();
        prop_assume!(parts[0] != "/**/");
        let is_found = |path: &&String| matches(&parts, if glob.contains('/') { path } else { path.rsplit('/').next().unwrap() });
        prop_assert_eq!(grep(&glob, &paths), Some(paths.iter().filter(is_found).cloned().collect()), "{}", glob);
    }

    #[test]
    fn any_glob_is_an_expression_that_grep_takes(glob in "[aя*?/{},!^$|()+\\\\\\[\\]]{1,8}") {
        prop_assert!(grep(&glob, &[]).is_some(), "{}", to_regex(&glob));
    }
}
