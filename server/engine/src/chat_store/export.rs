//! A whole chat as a file, made a page of turns at a time.

use std::{future::ready, sync::Arc};

use berth_model::{ChatSummary, ExportFormat, Seq, markdown::plain};
use futures::{StreamExt, stream, stream::BoxStream};

use super::{ChatStore, OpenChat};
use crate::{Result, failure::internal};

const TURNS_PER_PART: i64 = 10;

impl ChatStore {
    /// Markdown is for reading. JSON is `{"format": 1, "chat": …, "events": […]}` and holds everything.
    pub async fn export(
        self: &Arc<Self>,
        chat: &OpenChat,
        format: ExportFormat,
    ) -> Result<(ChatSummary, BoxStream<'static, Result<String>>)> {
        let summary = ChatSummary::clone(chat);
        let chat = chat.id;
        let once = |text: String| stream::once(ready(Ok(text)));
        let parts = match format {
            ExportFormat::Markdown => {
                let turns =
                    stream::try_unfold((self.clone(), Some(1)), move |(store, first)| async move {
                        let Some(first) = first else { return Ok(None) };
                        let (_, next) = store.turn_bounds(chat, first, TURNS_PER_PART).await?;
                        let feed = store.feed(chat, first, next.unwrap_or(Seq::MAX)).await?;
                        Ok(Some((format!("\n{}\n", feed.to_markdown()), (store, next))))
                    });
                let title = format!("# {}\n", plain(&summary.title));
                once(title).chain(turns).boxed()
            }
            ExportFormat::Json => {
                let described = serde_json::to_string(&summary).map_err(internal)?;
                let head = once(format!(r#"{{"format":1,"chat":{described},"events":["#));
                let events = self.replay(chat, 0, Seq::MAX).map(|logged| {
                    let logged = logged?;
                    let comma = if logged.seq == 1 { "" } else { "," };
                    let line = serde_json::to_string(&logged).map_err(internal)?;
                    Ok(format!("{comma}\n{line}"))
                });
                head.chain(events).chain(once("\n]}\n".into())).boxed()
            }
        };
        Ok((summary, parts))
    }
}
