//! What a request of git's would do, by its body.

use berth_model::RefUpdate;

const LISTED_REFS: usize = 50;

/// The refs that a push changes, from the packet lines that open it (gitprotocol-pack).
/// `None` unless all of them were understood.
pub fn updates(mut body: &[u8]) -> Option<Vec<RefUpdate>> {
    let mut updates = Vec::new();
    loop {
        let digits = str::from_utf8(body.get(..4)?)
            .ok()
            .filter(|digits| is_hex(digits))?;
        let length = usize::from_str_radix(digits, 16).ok()?;
        if length == 0 {
            return (updates.len() <= LISTED_REFS).then_some(updates);
        }
        let line = String::from_utf8_lossy(body.get(4..length)?);
        let command = line
            .strip_suffix('\n')
            .unwrap_or(&line)
            .split('\0')
            .next()?;
        // Servers differ in what they make of anything but git's own form.
        match command.split(' ').collect::<Vec<_>>()[..] {
            ["shallow", id] if is_object_id(id) => {}
            [old, new, name] if is_object_id(old) && is_object_id(new) && is_name(name) => {
                updates.push(RefUpdate {
                    name: name.to_owned(),
                    deletes: new.bytes().all(|digit| digit == b'0'),
                });
            }
            _ => return None,
        }
        body = &body[length..];
    }
}

fn is_hex(digits: &str) -> bool {
    digits.bytes().all(|digit| digit.is_ascii_hexdigit())
}

/// Of SHA-1 or SHA-256.
fn is_object_id(word: &str) -> bool {
    matches!(word.len(), 40 | 64) && is_hex(word)
}

fn is_name(word: &str) -> bool {
    !word.is_empty() && !word.bytes().any(|byte| byte.is_ascii_control())
}

#[cfg(test)]
mod tests;
