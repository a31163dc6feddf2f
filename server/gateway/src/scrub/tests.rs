use berth_seeded::cases;
use futures::{TryStreamExt, executor::block_on};
use proptest::{collection::vec, prelude::*};

use super::*;

fn scrubbed(secret: &str, chunks: &[&[u8]]) -> Vec<u8> {
    let chunks: Vec<_> = chunks
        .iter()
        .map(|chunk| std::io::Result::Ok(Bytes::copy_from_slice(chunk)))
        .collect();
    let response = http::Response::new(reqwest::Body::wrap_stream(stream::iter(chunks)));
    let body = Scrubber::new([secret], "#").body(response.into());
    block_on(body.try_collect::<Vec<_>>()).unwrap().concat()
}

proptest! {
    #![proptest_config(cases(1000))]

    #[test]
    fn a_secret_is_removed_however_the_answer_is_cut(
        secret in "[ab]{8,10}|[ab/+\"\\\\]{8}",
        parts in vec((0..5usize, "[ab/]{0,3}"), 0..6),
        size in 1..12usize,
    ) {
        let in_json = secret.replace('\\', "\\\\").replace('"', "\\\"");
        let in_url = url::form_urlencoded::byte_serialize(secret.as_bytes()).collect();
        let spellings = [secret.clone(), in_json.replace('/', "\\/"), in_json, in_url, secret[..7].into()];
        let body: String = parts.iter().flat_map(|(kind, filler)| [&*spellings[*kind], filler]).collect();
        let whole = scrubbed(&secret, &[body.as_bytes()]);
        prop_assert_eq!(&scrubbed(&secret, &body.as_bytes().chunks(size).collect::<Vec<_>>()), &whole);
        let whole = String::from_utf8(whole).unwrap();
        prop_assert!(!spellings[..4].iter().any(|spelling| whole.contains(spelling)), "{}", whole);
        if secret.bytes().all(|byte| byte.is_ascii_alphabetic()) {
            prop_assert_eq!(whole, body.replace(&secret, "#"));
        }
    }
}
