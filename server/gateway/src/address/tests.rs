//! Addresses are only judged here, never dialled.

use berth_seeded::cases;
use ipnet::Ipv4Net;
use proptest::{prelude::*, sample::select};

use super::*;

const SPECIAL: &str = "0.0.0.0/8 10.0.0.0/8 100.64.0.0/10 127.0.0.0/8 168.63.129.16/32 169.254.0.0/16 \
    172.16.0.0/12 192.0.0.0/24 192.0.2.0/24 192.88.99.0/24 192.168.0.0/16 198.18.0.0/15 \
    198.51.100.0/24 203.0.113.0/24 224.0.0.0/4 240.0.0.0/4";

fn special() -> Vec<Ipv4Net> {
    SPECIAL
        .split(' ')
        .map(|block| block.parse().unwrap())
        .collect()
}

proptest! {
    #![proptest_config(cases(1000))]

    #[test]
    fn an_address_is_judged_alike_in_every_spelling(near in select(special()), noise: u32, shift in 0..32u32) {
        let address = Ipv4Addr::from_bits(near.network().to_bits() ^ (noise >> shift));
        let expected = !special().iter().any(|block| block.contains(&address));
        let bits = address.to_bits();
        let [a, b, c, d] = address.octets();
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
}
