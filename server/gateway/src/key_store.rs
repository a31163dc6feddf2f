//! Writes Java's JKS format, which every JDK reads as a trust store with no password given.

use rustls::pki_types::CertificateDer;
use sha1::{Digest, Sha1};

const MAGIC: u32 = 0xfeed_feed;
const VERSION: u32 = 2;
const TRUSTED_CERTIFICATE: u32 = 2;
/// That of a JDK's own trust store, for programs that name one.
const PASSWORD: &str = "changeit";

pub fn trusting(certificates: &[&CertificateDer<'_>]) -> Vec<u8> {
    let text = |text: &str| [&(text.len() as u16).to_be_bytes(), text.as_bytes()].concat();
    let head = [MAGIC, VERSION, certificates.len() as u32];
    let mut store = head.map(u32::to_be_bytes).concat();
    for (number, certificate) in certificates.iter().enumerate() {
        store.extend(TRUSTED_CERTIFICATE.to_be_bytes());
        store.extend(text(&number.to_string()));
        // The time of its creation.
        store.extend(0u64.to_be_bytes());
        store.extend(text("X.509"));
        store.extend((certificate.len() as u32).to_be_bytes());
        store.extend(certificate.iter());
    }
    let password = Vec::from_iter(PASSWORD.encode_utf16().flat_map(u16::to_be_bytes));
    // The format fixes these words.
    let digest = Sha1::digest([&password[..], b"Mighty Aphrodite", &store].concat());
    store.extend(digest);
    store
}
