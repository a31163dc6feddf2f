//! The server's end, against a guest that sends whatever it likes.

use berth_seeded::cases;
use proptest::{collection::vec, prelude::*, sample::select};

use super::*;
use crate::{Failure, ProcessEntry};

fn frame(kind: u8, channel: u64, payload: &[u8]) -> Vec<u8> {
    let length = (payload.len() as u32).to_be_bytes();
    [&[kind][..], &channel.to_be_bytes(), &length, payload].concat()
}

fn block_on<T>(future: impl Future<Output = T>) -> T {
    let runtime = tokio::runtime::Builder::new_current_thread().build();
    runtime.unwrap().block_on(future)
}

/// Why the link breaks, with one call open that nobody reads, when the guest reads nothing either.
fn reason(sent: &[u8]) -> String {
    let link = Link::new(Side::Server);
    let _call = link.call(&());
    let (output, _unread) = io::duplex(1);
    block_on(link.run(sent, output, |_, _| {})).to_string()
}

#[test]
fn each_broken_rule_ends_the_link_with_its_reason() {
    let chunk = frame(DATA, 1, &[0; CHUNK]);
    let allowed = (WINDOW + OVERDRAFT) / CHUNK;
    for (sent, why) in [
        (chunk.repeat(allowed), "has ended"),
        (chunk.repeat(allowed + 1), "sent more than its window"),
        (
            [frame(END, 1, b""), chunk].concat(),
            "sent more than its window",
        ),
        (frame(DATA, 1, &[0; CHUNK + 1]), "sent too long a frame"),
        (frame(OPEN, 30, b""), "sent a call with a wrong id"),
        (frame(OPEN, u64::MAX, b""), "sent a call with a wrong id"),
        (
            frame(OPEN, GUEST_BIT, b"").repeat(QUEUE_LIMIT / 30),
            "sent more than it reads",
        ),
    ] {
        assert_eq!(reason(&sent), format!("the container {why}"));
    }
    assert_eq!(reason(b"bash: no head\n"), "bash: no head");
}

#[test]
fn credit_without_reading_does_not_fill_the_servers_memory() {
    let link = Link::new(Side::Server);
    let mut call = link.call(&());
    link.take_frame(CREDIT, 1, &u32::MAX.to_be_bytes()).unwrap();
    let write = std::pin::pin!(call.data.outgoing.write_all(&[0; 4 * WINDOW]));
    let mut context = std::task::Context::from_waker(Waker::noop());
    assert!(write.poll(&mut context).is_pending());
    assert!(link.state().queue.len() < QUEUE_FULL + 2 * CHUNK);
}

fn noise() -> impl Strategy<Value = Vec<u8>> {
    let channels = vec![
        0,
        0,
        0,
        1,
        2,
        3,
        GUEST_BIT - 1,
        GUEST_BIT,
        GUEST_BIT + 1,
        u64::MAX,
    ];
    let messages = vec![
        r#"{"Ok":[]}"#,
        r#"{"Ok":[{"pid":"#,
        r#"{"Err":{"Lost":""}}"#,
    ];
    let payload = prop_oneof![
        vec(any::<u8>(), 0..6),
        any::<u32>().prop_map(|number| number.to_be_bytes().to_vec()),
        select(messages)
            .prop_map(|text| [&(text.len() as u32).to_be_bytes(), text.as_bytes()].concat()),
        (0..CHUNK + 100).prop_map(|length| vec![b'['; length]),
    ];
    let frames = (0..=REFUSAL, select(channels), payload);
    prop_oneof![
        30 => frames.prop_map(|(kind, channel, payload)| frame(kind, channel, &payload)),
        1 => vec(any::<u8>(), 0..20),
    ]
}

proptest! {
    #![proptest_config(cases(2000))]

    #[test]
    fn any_frames_leave_no_caller_waiting_and_nothing_held(frames in vec(noise(), 0..12)) {
        let link = Link::new(Side::Server);
        let mut call = link.call(&());
        let mut accepted = Vec::new();
        let sent = frames.concat();
        block_on(async {
            link.run(sent.as_slice(), io::sink(), |_, call| accepted.push(call)).await;
            link.close();
            let reply = call.control.receive::<Result<Vec<ProcessEntry>, Failure>>().await;
            assert!(!matches!(reply, Ok(Err(Failure::Lost(_)))));
            let received = io::copy(&mut call.data.incoming, &mut io::sink()).await;
            assert!(received.unwrap() <= sent.len() as u64);
            assert!(call.data.outgoing.write_all(b"late").await.is_err());
        });
        prop_assert!(accepted.iter().all(|call| call.id >= GUEST_BIT));
        drop((call, accepted));
        let state = link.state();
        prop_assert!(state.inboxes.is_empty() && state.outboxes.is_empty() && state.queue.is_empty());
    }
}
