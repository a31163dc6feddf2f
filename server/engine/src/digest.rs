//! Short names for values, to tell whether one has changed.

use sha2::{Digest, Sha256};

pub fn of(value: &impl serde::Serialize) -> String {
    let json = serde_json::to_vec(value).unwrap_or_default();
    format!("{:x}", Sha256::digest(json))[..24].to_owned()
}
