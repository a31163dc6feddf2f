//! Random addresses, paths and echoes. Addresses are only judged here, never dialled.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

use berth_seeded::{cases, samples};
use bytes::Bytes;
use futures::{TryStreamExt, executor::block_on, stream};
use ipnet::Ipv4Net;
use percent_encoding::percent_decode;
use proptest::{collection::vec, prelude::*, sample::select};

use crate::{
    address::{Origin, is_public, parse_host},
    harness::*,
    scrub::Scrubber,
};

const SPECIAL: &str = "0.0.0.0/8 10.0.0.0/8 100.64.0.0/10 127.0.0.0/8 168.63.129.16/32 169.254.0.0/16 \
    172.16.0.0/12 192.0.0.0/24 192.0.2.0/24 192.88.99.0/24 192.168.0.0/16 198.18.0.0/15 \
    198.51.100.0/24 203.0.113.0/24 224.0.0.0/4 240.0.0.0/4";

fn special() -> Vec<Ipv4Net> {
    SPECIAL
        .split(' ')
        .map(|block| block.parse().unwrap())
        .collect()
}

fn scrubbed(secret: &str, chunks: &[&[u8]]) -> Vec<u8> {
    let chunks: Vec<_> = chunks
        .iter()
        .map(|chunk| std::io::Result::Ok(Bytes::copy_from_slice(chunk)))
        .collect();
    let response = http::Response::new(reqwest::Body::wrap_stream(stream::iter(chunks)));
    let body = Scrubber::new([secret], "#").body(response.into());
    block_on(body.try_collect::<Vec<_>>()).unwrap().concat()
}

#[tokio::test]
async fn no_reading_of_a_forwarded_path_leaves_the_route() {
    let upstream = Upstream::ok().await;
    let workspace = Workspace::with_route(upstream.route(&Key::new())).await;
    let rests = "(a|a|/|/|\\.|\\.|;|\\\\|%|%25|%2e|%2E|2e|%2f|2f|%5c|%09|%00|%3f|@){0,7}";
    for rest in samples(300, rests) {
        let (status, _) = workspace
            .raw(&format!("GET /model/{rest}"), &[BEARER])
            .await;
        assert!(matches!(status, 200 | 403), "{status} for {rest}");
        assert!(status == 200 || rest.contains(['.', '%', '\\']), "{rest}");
    }
    for path in upstream.paths() {
        let mut reading = path.clone().into_bytes();
        for _ in 0..6 {
            let text = String::from_utf8_lossy(&reading);
            let url = url::Url::parse(&format!("http://host{text}")).unwrap();
            assert!(url.path().starts_with("/v1/"), "{path}");
            reading = percent_decode(&reading).collect();
        }
    }
}

proptest! {
    #![proptest_config(cases(1000))]

    #[test]
    fn an_address_is_judged_alike_in_every_spelling(near in select(special()), noise: u32, shift in 0..32u32) {
        let address = Ipv4Addr::from_bits(near.network().to_bits() ^ (noise >> shift));
        let expected = !special().iter().any(|block| block.contains(&address));
        let (bits, [a, b, c, d]) = (address.to_bits(), address.octets());
        for text in [
            format!("{address}."),
            format!("{bits}"),
            format!("0X{bits:x}"),
            format!("0{a:o}.{}", bits & 0xff_ffff),
            format!("{a}。{b}%2e{c}.0x{d:x}"),
            format!("[::ffff:{address}]"),
            format!("[64:ff9b::{address}]"),
            format!("[{}]", Ipv6Addr::from_bits(0x2002 << 112 | u128::from(bits) << 80)),
        ] {
            let parsed: IpAddr = match parse_host(&text) {
                Some(url::Host::Ipv4(address)) => address.into(),
                Some(url::Host::Ipv6(address)) => address.into(),
                other => return Err(TestCaseError::fail(format!("{text} is {other:?}"))),
            };
            prop_assert_eq!(is_public(parsed), expected, "{}", text);
        }
    }

    #[test]
    fn the_host_that_is_judged_is_the_one_that_is_asked(
        text in "(a|B|я|1|0x|\\.|。|%2e|\\[::1\\]|[@:/\\\\ ]){1,5}",
        path in "(/|\\\\|@|a|:1|\\.|#|\\?){0,5}",
    ) {
        let Some(host) = parse_host(&text) else { return Ok(()) };
        let spelling = host.to_string();
        prop_assert!(!spelling.ends_with('.') && spelling == spelling.to_lowercase());
        prop_assert_eq!(parse_host(&spelling), Some(host.clone()));
        if let Some(url) = Origin::new(true, host, Some(8443)).url(&path) {
            prop_assert_eq!(url.authority(), format!("{spelling}:8443"));
        }
    }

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
