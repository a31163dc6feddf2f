//! A whole chat as a file, made a page of turns at a time.

use berth_model::{ChatId, ChatSummary, ExportFormat, Seq};
use futures::{StreamExt, stream, stream::BoxStream};

use crate::{Caller, Result, failure::internal};

const TURNS_PER_PART: i64 = 10;

impl Caller {
    /// Markdown is for reading. JSON is `{"format": 1, "chat": …, "events": […]}` and holds everything.
    pub async fn export(
        &self,
        chat: ChatId,
        format: ExportFormat,
    ) -> Result<(ChatSummary, BoxStream<'static, Result<String>>)> {
        let summary = self.chat_summary(chat).await?;
        let once = |text: String| stream::once(std::future::ready(Ok(text)));
        let parts = match format {
            ExportFormat::Markdown => {
                let turns = stream::try_unfold(
                    (self.engine.clone(), Some(1)),
                    move |(engine, first)| async move {
                        let Some(first) = first else { return Ok(None) };
                        let (_, next) = engine.turn_bounds(chat, first, TURNS_PER_PART).await?;
                        let feed = engine.feed(chat, first, next.unwrap_or(Seq::MAX)).await?;
                        Ok(Some((
                            format!("\n{}\n", feed.to_markdown()),
                            (engine, next),
                        )))
                    },
                );
                once(format!(
                    "# {}\n",
                    berth_model::markdown::plain(&summary.title)
                ))
                .chain(turns)
                .boxed()
            }
            ExportFormat::Json => {
                let head = format!(
                    r#"{{"format":1,"chat":{},"events":["#,
                    serde_json::to_string(&summary).map_err(internal)?
                );
                let events = self.engine.replay(chat, 0, Seq::MAX).map(|logged| {
                    let logged = logged?;
                    Ok(format!(
                        "{}\n{}",
                        if logged.seq == 1 { "" } else { "," },
                        serde_json::to_string(&logged).map_err(internal)?
                    ))
                });
                once(head)
                    .chain(events)
                    .chain(once("\n]}\n".into()))
                    .boxed()
            }
        };
        Ok((summary, parts))
    }
}
