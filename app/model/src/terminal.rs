//! A command's output as a terminal would leave it.

/// Adds `more`, in which a carriage return starts its line again. One at the very end stays, since
/// the next piece tells whether it redraws the line or only ends it.
pub fn append(shown: &mut String, more: &str) {
    for piece in more.split_inclusive('\r') {
        if shown.ends_with('\r') {
            shown.pop();
            if !piece.starts_with(['\n', '\r']) {
                shown.truncate(shown.rfind('\n').map_or(0, |at| at + 1));
            }
        }
        shown.push_str(piece);
    }
}

/// The same for a piece that will be appended to others, with no frame that it redraws itself.
pub fn without_redrawn_frames(piece: &str) -> String {
    let Some((start, rest)) = piece.split_once('\r') else {
        return piece.to_owned();
    };
    let mut kept = String::new();
    append(&mut kept, rest);
    format!("{start}\r{kept}")
}
