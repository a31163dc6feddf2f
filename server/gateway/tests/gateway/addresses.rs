use berth_gateway::is_public;

fn check(expected: bool, addresses: &str) {
    for address in addresses.split_whitespace() {
        assert_eq!(is_public(address.parse().unwrap()), expected, "{address}");
    }
}

#[test]
fn special_addresses_are_not_public() {
    check(
        false,
        "0.0.0.0 0.1.2.3 10.255.255.255 100.64.0.0 100.127.255.255 127.0.0.1 127.9.9.9
         168.63.129.16 169.254.169.254 172.16.0.0 172.31.255.255 192.0.0.192 192.0.2.1 192.168.1.1
         198.19.0.1 203.0.113.1 224.0.0.1 240.0.0.1 255.255.255.255
         :: ::1 fe80::1 fec0::1 fd00:ec2::254 ff02::1 100::1 2001::1 2001:db8::1 3fff::1",
    );
}

#[test]
fn an_embedded_address_is_judged_as_itself() {
    check(
        false,
        "::ffff:127.0.0.1 ::127.0.0.1 ::ffff:0:10.0.0.1 64:ff9b::169.254.169.254 64:ff9b:1::1
         2002:7f00:1:: 2002:c0a8:101::1",
    );
    check(true, "::ffff:8.8.8.8 64:ff9b::8.8.8.8 2002:808:808::1");
}

#[test]
fn the_neighbours_of_special_blocks_are_public() {
    check(
        true,
        "1.0.0.0 9.255.255.255 11.0.0.0 100.63.255.255 100.128.0.0 128.0.0.0 168.63.129.17
         172.15.255.255 172.32.0.0 192.169.0.0 198.20.0.0 223.255.255.255 2001:200::1 2606:4700::1",
    );
}
