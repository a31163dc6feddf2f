//! Where a request is going, and which addresses it may reach.

#[cfg(test)]
mod tests;

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

use url::Host;

/// Blocks that are not unicast on the internet, as network and prefix length.
const SPECIAL_V4: [(Ipv4Addr, u32); 15] = [
    (Ipv4Addr::new(0, 0, 0, 0), 8),
    (Ipv4Addr::new(10, 0, 0, 0), 8),
    (Ipv4Addr::new(100, 64, 0, 0), 10), // carrier-grade NAT
    (Ipv4Addr::new(127, 0, 0, 0), 8),
    (Ipv4Addr::new(168, 63, 129, 16), 32), // Azure's host services
    (Ipv4Addr::new(169, 254, 0, 0), 16),   // link-local, with cloud metadata
    (Ipv4Addr::new(172, 16, 0, 0), 12),
    (Ipv4Addr::new(192, 0, 0, 0), 24),   // protocol assignments
    (Ipv4Addr::new(192, 0, 2, 0), 24),   // documentation
    (Ipv4Addr::new(192, 88, 99, 0), 24), // 6to4 relays
    (Ipv4Addr::new(192, 168, 0, 0), 16),
    (Ipv4Addr::new(198, 18, 0, 0), 15),   // benchmarking
    (Ipv4Addr::new(198, 51, 100, 0), 24), // documentation
    (Ipv4Addr::new(203, 0, 113, 0), 24),  // documentation
    (Ipv4Addr::new(224, 0, 0, 0), 3),     // multicast, reserved and broadcast
];

/// Whether an address is on the public internet. An IPv6 form that carries an IPv4 address is
/// judged by that address.
pub fn is_public(address: IpAddr) -> bool {
    match address {
        IpAddr::V4(address) => is_public_v4(address),
        IpAddr::V6(address) => is_public_v6(address),
    }
}

fn is_public_v4(address: Ipv4Addr) -> bool {
    SPECIAL_V4
        .iter()
        .all(|(network, prefix)| (address.to_bits() ^ network.to_bits()).leading_zeros() < *prefix)
}

fn is_public_v6(address: Ipv6Addr) -> bool {
    match address.segments() {
        [0, 0, 0, 0, 0, 0xffff, high, low] // mapped
        | [0x64, 0xff9b, 0, 0, 0, 0, high, low] // NAT64
        | [0x2002, high, low, ..] => {
            // 6to4
            is_public_v4(Ipv4Addr::from_bits(u32::from(high) << 16 | u32::from(low)))
        }
        // Protocol assignments, Teredo among them, and documentation.
        [0x2001, 0..0x200 | 0xdb8, ..] | [0x3fff, 0..0x1000, ..] => false,
        [first, ..] => (0x2000..0x4000).contains(&first),
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Reach {
    Public,
    Anywhere,
}

impl Reach {
    pub fn of_route(private: bool) -> Self {
        if private {
            Self::Anywhere
        } else {
            Self::Public
        }
    }

    pub fn allows(self, address: IpAddr) -> bool {
        self == Self::Anywhere || is_public(address)
    }
}

#[derive(Clone, PartialEq, Eq)]
pub struct Origin {
    pub tls: bool,
    pub host: Host,
    pub port: u16,
}

impl Origin {
    pub fn new(tls: bool, host: Host, port: Option<u16>) -> Self {
        let port = port.unwrap_or(if tls { 443 } else { 80 });
        Self { tls, host, port }
    }

    pub fn url(&self, path_and_query: &str) -> Option<url::Url> {
        let scheme = if self.tls { "https" } else { "http" };
        let Self { host, port, .. } = self;
        // Anything but a slash after the port could be read as another host.
        let path = path_and_query.strip_prefix('/')?;
        format!("{scheme}://{host}:{port}/{path}").parse().ok()
    }
}

/// One spelling for each host, so that the policy judges what is dialled: `0x7f.1` is `127.0.0.1`.
pub fn parse_host(text: &str) -> Option<Host> {
    // Parsing can reveal more dots at the end, such as `%2e`, and an address before them.
    let decoded = Host::parse(text.trim().trim_end_matches('.')).ok()?;
    Host::parse(decoded.to_string().trim_end_matches('.')).ok()
}
