//! `berth usage`: what Settings → Usage shows.

use std::io::{Write, stdout};

use anyhow::Result;
use berth_app::api;
use berth_model::{Spent, tokens_text};

use super::{connection::Connection, screen};

pub async fn print(server: &Connection, days: u16, json: bool) -> Result<()> {
    let zone = jiff::tz::TimeZone::system().iana_name().map(str::to_owned);
    let report = server.call(api::usage::with(days, zone)).await?;
    if json {
        return Ok(writeln!(
            stdout(),
            "{}",
            screen::inert_json(&serde_json::to_string(&report)?)
        )?);
    }
    let mut text = line("Total", &report.total);
    let tables = [
        ("Day", &report.days),
        ("Model", &report.models),
        ("Bot", &report.bots),
        ("Project", &report.projects),
        ("Person", &report.people),
    ];
    for (heading, rows) in tables {
        let mut rows = rows
            .iter()
            .filter(|row| row.spent.tokens.total() > 0)
            .peekable();
        if rows.peek().is_some() {
            text += &format!("\n{heading}\n");
        }
        for row in rows {
            let name = if row.name.is_empty() {
                "(no name)"
            } else {
                &row.name
            };
            text += &line(&format!("  {name}"), &row.spent);
        }
    }
    Ok(stdout().write_all(screen::stripped(&text).as_bytes())?)
}

fn line(name: &str, spent: &Spent) -> String {
    let cost = berth_app::cost_text(berth_app::Locale::en, spent);
    format!(
        "{name:<34} {:>7} tokens  {cost}\n",
        tokens_text(spent.tokens.total())
    )
}
