/// An extended regular expression for the relative paths that `glob` matches. As in `.gitignore`,
/// a glob with no slash matches at any depth, and a backslash takes the meaning from a sign.
pub fn to_regex(glob: &str) -> String {
    let mut pieces = vec![String::from(if glob.contains('/') { "^" } else { "(^|/)" })];
    let mut rest = glob.trim_start_matches("./").trim_start_matches('/');
    // For each open brace, its piece and those of its commas. They are literal until it closes.
    let mut braces: Vec<Vec<usize>> = Vec::new();
    while let Some(letter) = rest.chars().next() {
        let (length, piece) = match letter {
            '*' if rest.starts_with("**/") => (3, "(.*/)?".into()),
            '*' if rest.starts_with("**") => (2, ".*".into()),
            '*' => (1, "[^/]*".into()),
            '?' => (1, "[^/]".into()),
            '[' => class(rest).unwrap_or((1, literal(letter))),
            '\\' => match rest[1..].chars().next() {
                Some(escaped) => (1 + escaped.len_utf8(), literal(escaped)),
                None => (1, literal(letter)),
            },
            '{' | ',' => {
                braces.extend((letter == '{').then(Vec::new));
                if let Some(places) = braces.last_mut() {
                    places.push(pieces.len());
                }
                (1, literal(letter))
            }
            '}' => match braces.pop() {
                Some(places) => {
                    places.iter().for_each(|at| pieces[*at] = "|".into());
                    pieces[places[0]] = "(".into();
                    (1, ")".into())
                }
                None => (1, literal(letter)),
            },
            _ => (letter.len_utf8(), literal(letter)),
        };
        pieces.push(piece);
        rest = &rest[length..];
    }
    pieces.concat() + "$"
}

/// The length and the expression of the `[…]` that `glob` starts with, if it is closed.
fn class(glob: &str) -> Option<(usize, String)> {
    let negated = glob[1..].strip_prefix(['!', '^']);
    let inside = negated.unwrap_or(&glob[1..]);
    // A `]` in the first place is a member.
    let (end, _) = inside.match_indices(']').find(|(at, _)| *at > 0)?;
    let members = &inside[..end];
    let expression = match (negated, members.strip_suffix('-')) {
        (None, _) => format!("[{members}]"),
        (Some(_), None) => format!("[^{members}/]"),
        // A `-` is a member only at either end.
        (Some(_), Some(members)) => format!("[^{members}/-]"),
    };
    Some((glob.len() - inside.len() + end + 1, expression))
}

fn literal(letter: char) -> String {
    match r".+*?()|^$\[{".contains(letter) {
        true => format!("\\{letter}"),
        false => letter.into(),
    }
}

#[cfg(test)]
mod tests;
