/// An extended regular expression for the relative paths that `glob` matches. As in `.gitignore`,
/// a glob with no slash matches at any depth.
pub fn to_regex(glob: &str) -> String {
    let mut regex = String::from(if glob.contains('/') { "^" } else { "(^|/)" });
    let (mut rest, mut braces) = (glob.trim_start_matches("./"), 0);
    while let Some(letter) = rest.chars().next() {
        let class = (letter == '[').then(|| rest.find(']')).flatten();
        let (length, piece) = match (letter, class) {
            ('*', _) if rest.starts_with("**/") => (3, "(.*/)?".into()),
            ('*', _) if rest.starts_with("**") => (2, ".*".into()),
            ('*', _) => (1, "[^/]*".into()),
            ('?', _) => (1, "[^/]".into()),
            (_, Some(end)) => (end + 1, rest[..=end].replacen("[!", "[^", 1)),
            ('{', _) => {
                braces += 1;
                (1, "(".into())
            }
            ('}', _) if braces > 0 => {
                braces -= 1;
                (1, ")".into())
            }
            (',', _) if braces > 0 => (1, "|".into()),
            _ if r".+()|^$\[".contains(letter) => (1, format!("\\{letter}")),
            _ => (letter.len_utf8(), letter.to_string()),
        };
        regex += &piece;
        rest = &rest[length..];
    }
    regex + "$"
}
