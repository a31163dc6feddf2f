//! The person who approves a push must be shown exactly what it does.

use berth_model::RefUpdate;
use berth_seeded::cases;
use proptest::{collection::vec, prelude::*, sample::Index};

use super::updates;

fn is_lfs_download(body: &[u8]) -> bool {
    crate::network::git_lfs::batch(body).is_some_and(|batch| batch.operation == "download")
}

fn packet(line: &str) -> String {
    format!("{:04x}{line}", line.len() + 4)
}

prop_compose! {
    /// The lines that open a push, as git writes them, and what they mean.
    fn push(counts: std::ops::Range<usize>)(
        refs in vec(("refs/(heads|tags)/[a-z0-9я\u{a0}-]{1,8}", any::<bool>()), counts),
        digits in prop_oneof![Just(40), Just(64)],
        shallow in 0..3usize,
        end in "\n?",
    ) -> (Vec<u8>, Vec<RefUpdate>) {
        let (id, none) = ("a1".repeat(digits / 2), "0".repeat(digits));
        let mut body = packet(&format!("shallow {id}{end}")).repeat(shallow);
        for (place, (name, deletes)) in refs.iter().enumerate() {
            let new = if *deletes { &none } else { &id };
            let abilities = if place == 0 { "\0 report-status agent=git/2.47" } else { "" };
            body += &packet(&format!("{id} {new} {name}{abilities}{end}"));
        }
        let refs = refs.into_iter().map(|(name, deletes)| RefUpdate { name, deletes, old: id.clone(), new: if deletes { &none } else { &id }.clone(), ..RefUpdate::default() });
        ((body + "0000").into_bytes(), refs.collect())
    }
}

proptest! {
    #![proptest_config(cases(150))]

    #[test]
    fn a_push_is_listed_whole_or_not_at_all(
        (body, meant) in push(1..60),
        pack in vec(any::<u8>(), 0..20),
        cut: Index,
    ) {
        prop_assert_eq!(updates(&body[..cut.index(body.len())]), None);
        prop_assert_eq!(updates(&[body, pack].concat()), Some(meant).filter(|meant| meant.len() <= 50));
    }

    #[test]
    fn a_damaged_push_is_listed_only_as_it_is_written(
        (mut body, _) in push(1..3),
        damage in vec((any::<Index>(), prop::sample::select(b"+- \n\r\t\0g0\xff".to_vec())), 1..3),
    ) {
        for (place, byte) in damage {
            *place.get_mut(&mut body) = byte;
        }
        let Some(listed) = updates(&body) else { return Ok(()) };
        let is_id = |id: &str| matches!(id.len(), 40 | 64) && id.bytes().all(|digit| digit.is_ascii_hexdigit());
        let (mut rest, mut written) = (&body[..], Vec::new());
        while !rest.starts_with(b"0000") {
            prop_assert!(rest[..4].iter().all(u8::is_ascii_hexdigit));
            let length = usize::from_str_radix(str::from_utf8(&rest[..4]).unwrap(), 16).unwrap();
            let line = String::from_utf8_lossy(&rest[4..length]);
            let command = line.strip_suffix('\n').unwrap_or(&line).split('\0').next().unwrap();
            match command.split(' ').collect::<Vec<_>>()[..] {
                ["shallow", id] if is_id(id) => {}
                [old, new, name] if is_id(old) && is_id(new) && !name.contains(['\n', '\r', '\t']) => {
                    written.push(RefUpdate { name: name.into(), deletes: new.trim_matches('0').is_empty(), old: old.into(), new: new.into(), ..RefUpdate::default() });
                }
                _ => prop_assert!(false, "{:?} was let through", line),
            }
            rest = &rest[length..];
        }
        prop_assert_eq!(listed, written);
    }
}

#[test]
fn only_a_plain_download_passes_as_one() {
    assert!(is_lfs_download(
        br#"{"operation":"download","objects":[],"ref":{}}"#
    ));
    for body in [
        r#"{"operation":"upload","objects":[]}"#,
        r#"{"operation":"download","operation":"upload","objects":[]}"#,
        r#"{"operation":"download","Operation":"upload","objects":[]}"#,
        r#"{"operation":"download","objects":[]}{"operation":"upload"}"#,
        r#"["download",{"operation":"upload"},null,null,null]"#,
    ] {
        assert!(!is_lfs_download(body.as_bytes()), "{body}");
    }
}
