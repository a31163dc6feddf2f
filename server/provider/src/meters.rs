//! How much of a subscription is used.

use berth_model::{Meter, Timestamp};
use http::HeaderMap;
use serde_json::Value;

const MOST_METERS: usize = 12;
const LABEL_CHARS: usize = 60;

/// Of Anthropic's or ChatGPT's answer to a model request.
pub fn meters_in_headers(headers: &HeaderMap) -> Vec<Meter> {
    let number = |name: String| headers.get(name)?.to_str().ok()?.trim().parse::<f64>().ok();
    let moment = |name| number(name).map(|seconds| (seconds * 1e3) as Timestamp);
    let anthropic = [("5h", 5 * 60), ("7d", 7 * 24 * 60)].map(|(window, minutes)| {
        let name = |part| format!("anthropic-ratelimit-unified-{window}-{part}");
        Some(meter(
            minutes,
            number(name("utilization"))? * 100.0,
            moment(name("reset")),
        ))
    });
    let chatgpt = ["primary", "secondary"].map(|window| {
        let name = |part| format!("x-codex-{window}-{part}");
        let minutes = number(name("window-minutes")).filter(|it| *it > 0.0)?;
        Some(meter(
            minutes as u32,
            number(name("used-percent"))?,
            moment(name("reset-at")),
        ))
    });
    anthropic.into_iter().chain(chatgpt).flatten().collect()
}

/// Of the adapters' `quota/status_update`, which is all there is with a self-managed login.
pub fn meters_in_pools(pools: &Value) -> Vec<Meter> {
    let mut meters = Vec::new();
    for pool in pools.as_array().into_iter().flatten() {
        let is_main = matches!(pool["poolId"].as_str(), Some("plan" | "codex"));
        let label = pool["label"]
            .as_str()
            .or(pool["poolId"].as_str())
            .filter(|_| !is_main);
        let read = |it: &Value| {
            let window: jiff::Span = it["window"].as_str()?.parse().ok()?;
            let days = jiff::SpanRelativeTo::days_are_24_hours();
            let minutes = window.total((jiff::Unit::Minute, days)).ok()?;
            let percent = it["usedPercent"]
                .as_f64()
                .or((it["status"] == "exceeded").then_some(100.0))?;
            let resets_at = it["resetsAt"].as_str().and_then(|it| it.parse().ok());
            Some(Meter {
                label: label.map(|it| it.chars().take(LABEL_CHARS).collect()),
                ..meter(
                    minutes as u32,
                    percent,
                    resets_at.map(jiff::Timestamp::as_millisecond),
                )
            })
        };
        meters.extend(
            pool["meters"]
                .as_array()
                .into_iter()
                .flatten()
                .filter_map(read),
        );
    }
    meters.truncate(MOST_METERS);
    meters
}

fn meter(window_minutes: u32, percent: f64, resets_at: Option<Timestamp>) -> Meter {
    Meter {
        window_minutes,
        label: None,
        used_percent: percent.round().clamp(0.0, 100.0) as u8,
        resets_at,
    }
}
