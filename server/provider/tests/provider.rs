//! The replies are written after each service's documentation and its users' reports.

use berth_model::{Meter, StopReason::*, Tokens};
use berth_provider::{Reply, Used, meters_in_headers, meters_in_pools, refusal};
use http::HeaderMap;
use proptest::prelude::*;
use serde_json::json;

const NOW: i64 = 1_800_000_000_000;

fn headers(pairs: &[(&'static str, &str)]) -> HeaderMap {
    pairs
        .iter()
        .map(|(name, value)| (name.parse().unwrap(), value.parse().unwrap()))
        .collect()
}

/// Byte by byte, since a stream may be cut anywhere.
fn read(body: &str) -> Used {
    let mut reply = Reply::default();
    body.as_bytes().chunks(1).for_each(|byte| reply.push(byte));
    reply.finish(4000)
}

fn tokens([input, cache_read, cache_write, output]: [u64; 4]) -> Tokens {
    Tokens {
        input,
        cache_read,
        cache_write,
        output,
    }
}

#[test]
fn each_service_says_in_its_own_way_when_to_try_again() {
    let subscription = [
        ("anthropic-ratelimit-unified-status", "rejected"),
        ("anthropic-ratelimit-unified-reset", "1800018000"),
    ];
    let gemini = r#"[{"error":{"message":"You exceeded your current quota, please check your plan and billing details.","details":[{"retryDelay": "37s"}]}}]"#;
    for (status, sent, body, reason, seconds) in [
        (429, &subscription[..], "{}", RateLimit, Some(18_000.0)),
        (429, &subscription[1..], "{}", RateLimit, None),
        (
            429,
            &[("retry-after", " 7200")],
            "",
            RateLimit,
            Some(7200.0),
        ),
        (
            503,
            &[("retry-after", "Fri, 15 Jan 2027 08:01:00 GMT")],
            "",
            Overloaded,
            Some(60.0),
        ),
        (
            429,
            &[],
            r#"{"error":{"type":"usage_limit_reached","resets_at":1800000900}}"#,
            RateLimit,
            Some(900.0),
        ),
        (429, &[], gemini, RateLimit, Some(37.0)),
        (
            429,
            &[],
            "Please try again in 6m0.5s. Visit the limits page.",
            RateLimit,
            Some(360.5),
        ),
        (429, &[], "Try again in 20ms", RateLimit, Some(0.02)),
        (
            429,
            &[],
            "Please retry after 45 seconds.",
            RateLimit,
            Some(45.0),
        ),
        (
            429,
            &[("retry-after", "-1")],
            "Try again in a while",
            RateLimit,
            None,
        ),
        (
            429,
            &[("retry-after", "5")],
            r#"{"error":{"code":"insufficient_quota"}}"#,
            Quota,
            None,
        ),
        (
            429,
            &[],
            "Request too large for this model on tokens per min",
            Provider,
            None,
        ),
        (400, &[], "Your credit balance is too low", Quota, None),
        (529, &[], "<html>", Overloaded, None),
        (501, &[], "", Provider, None),
    ] {
        let stop = refusal(status, &headers(sent), body, NOW);
        let after = stop.resets_at.map(|at| (at - NOW) as f64 / 1e3);
        assert_eq!(
            (stop.reason, after),
            (reason, seconds),
            "{status} {sent:?} {body}"
        );
    }
}

#[test]
fn cached_tokens_are_counted_once_in_every_protocol() {
    let messages = "event: message_start\r\ndata: {\"message\":{\"model\":\"m\",\"usage\":{\"input_tokens\":10,\"cache_read_input_tokens\":70,\
        \"cache_creation_input_tokens\":20,\"output_tokens\":1}}}\r\n\r\ndata: {\"usage\":{\"output_tokens\":5}}\r\n\r\n";
    let responses = "data: {\"response\":{\"model\":\"m\",\"usage\":null}}\n\n\
        data: {\"response\":{\"usage\":{\"input_tokens\":100,\"input_tokens_details\":{\"cached_tokens\":70},\"output_tokens\":5}}}";
    let router = "data:{\"model\":\"m\",\"usage\":{\"prompt_tokens\":100,\"completion_tokens\":5,\
        \"prompt_tokens_details\":{\"cached_tokens\":70,\"cache_write_tokens\":20}}}\n\ndata: [DONE]\n\n";
    let gemini = "[{\n\"modelVersion\":\"m\",\n\"usageMetadata\":{\"promptTokenCount\":100,\"cachedContentTokenCount\":70,\
        \"candidatesTokenCount\":2,\"thoughtsTokenCount\":3}\n}]";
    for (body, counts) in [
        (messages, [10, 70, 20, 5]),
        (responses, [30, 70, 0, 5]),
        (router, [10, 70, 20, 5]),
        (gemini, [30, 70, 0, 5]),
    ] {
        let used = read(body);
        assert_eq!(
            (used.model.as_str(), used.tokens),
            ("m", tokens(counts)),
            "{body}"
        );
    }
}

#[test]
fn an_answer_that_is_left_before_its_count_is_not_free() {
    let used = read("data: {\"model\":\"m\"}\n\ndata: {}\n\n");
    assert_eq!(
        (used.model.as_str(), used.tokens),
        ("m", tokens([1000, 0, 0, 2]))
    );
}

#[test]
fn a_cost_is_the_services_own_or_a_list_price_or_unknown() {
    let dollars = |model: &str, cost| {
        let tokens = tokens([1_000_000; 4]);
        Used {
            model: model.into(),
            tokens,
            cost,
        }
        .dollars()
        .map(|it| (it * 100.0).round())
    };
    assert_eq!(dollars("claude-opus-5-5", None), Some(2920.0));
    assert_eq!(dollars("claude-opus-5-5", Some(0.5)), Some(50.0));
    assert_eq!(dollars("claude-opus-5-55", None), None);
}

#[test]
fn meters_come_from_headers_or_from_the_adapter() {
    let meter = Meter {
        window_minutes: 300,
        label: None,
        used_percent: 91,
        resets_at: Some(NOW),
    };
    let anthropic = [
        ("anthropic-ratelimit-unified-5h-utilization", "0.906"),
        ("anthropic-ratelimit-unified-5h-reset", "1800000000"),
    ];
    let chatgpt = [
        ("x-codex-primary-used-percent", "91"),
        ("x-codex-primary-window-minutes", "300"),
        ("x-codex-primary-reset-at", "1800000000"),
    ];
    let pools = json!([{"poolId": "plan", "meters": [{"window": "PT5H", "usedPercent": 91, "resetsAt": "2027-01-15T08:00:00Z"}, {"window": "P7D"}]}]);
    for found in [
        meters_in_headers(&headers(&anthropic)),
        meters_in_headers(&headers(&chatgpt)),
        meters_in_pools(&pools),
    ] {
        assert_eq!(found, std::slice::from_ref(&meter));
    }
}

proptest! {
    #![proptest_config(berth_seeded::cases(256))]

    #[test]
    fn no_reply_panics(body in "(retry in |try again in|data: |\\{\"usage\":|\\PC{0,6}|9{1,25}[hms]|\n){0,12}", after in "[0-9e.-]{0,30}") {
        read(&body);
        prop_assert_eq!(refusal(429, &headers(&[("retry-after", &after)]), &body, NOW).reason, RateLimit);
    }
}
