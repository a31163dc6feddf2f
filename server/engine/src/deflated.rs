//! Compresses JSON for a `TEXT` column: a mark that no JSON begins with, then deflate in base64.

use std::io::{Read, Write};

use base64::{Engine, prelude::BASE64_STANDARD_NO_PAD};
use flate2::{Compression, read::DeflateDecoder, write::DeflateEncoder};

const MARK: char = '~';

/// Leaves it as it is where that is shorter.
pub fn shrink(json: String) -> anyhow::Result<String> {
    let mut encoder = DeflateEncoder::new(Vec::new(), Compression::default());
    encoder.write_all(json.as_bytes())?;
    let deflated = format!("{MARK}{}", BASE64_STANDARD_NO_PAD.encode(encoder.finish()?));
    Ok(if deflated.len() < json.len() {
        deflated
    } else {
        json
    })
}

pub fn is_deflated(stored: &str) -> bool {
    stored.starts_with(MARK)
}

pub fn restore(stored: String) -> anyhow::Result<String> {
    let Some(deflated) = stored.strip_prefix(MARK) else {
        return Ok(stored);
    };
    let mut json = String::new();
    DeflateDecoder::new(BASE64_STANDARD_NO_PAD.decode(deflated)?.as_slice())
        .read_to_string(&mut json)?;
    Ok(json)
}
