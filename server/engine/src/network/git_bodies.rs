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
                    old: old.to_owned(),
                    new: new.to_owned(),
                    ..RefUpdate::default()
                });
            }
            _ => return None,
        }
        body = &body[length..];
    }
}

/// The report that rejects every ref of this push, in the side band if the push asks for that.
pub fn rejection(push: &[u8], why: &str) -> Option<Vec<u8>> {
    let packet = |line: &str| format!("{:04x}{line}", line.len() + 4);
    let refs = updates(push)?.into_iter();
    let lines = refs.map(|it| format!("ng {} {why}\n", it.name));
    let lines = ["unpack ok\n".into()].into_iter().chain(lines);
    let report = lines.map(|it| packet(&it)).chain(["0000".into()]);
    let abilities = push.split(|byte| *byte == 0).nth(1)?;
    let report = match String::from_utf8_lossy(abilities).contains(" side-band-64k") {
        true => String::from_iter(report.map(|it| packet(&format!("\x01{it}")))) + "0000",
        false => report.collect(),
    };
    Some(report.into())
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
