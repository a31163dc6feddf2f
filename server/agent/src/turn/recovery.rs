//! Changing a request that failed, so that the chat can go on.

use berth_model::Stop;

use super::{
    Turn,
    culprit::{self, Culprit},
};
use crate::{
    Model,
    compaction::Keep,
    service::{Cause, Failure, Request},
    tools::Offer,
};

const OVERFLOW_RECOVERIES: u32 = 3;
/// More bad tools than this are rather too many tools, which OpenAI says at 128.
const TOOL_RECOVERIES: u32 = 3;

/// How often a request was changed for each reason.
#[derive(Default)]
pub struct Recoveries {
    overflow: u32,
    tool: u32,
    history: u32,
}

impl Turn<'_> {
    /// Returns whether to ask again.
    pub(super) async fn recover(
        &mut self,
        model: &Model,
        effort: Option<&str>,
        offer: &Offer<'_>,
        failure: &Failure,
        recoveries: &mut Recoveries,
    ) -> Result<bool, Stop> {
        Ok(match failure.cause {
            Cause::Overflow if recoveries.overflow < OVERFLOW_RECOVERIES => {
                recoveries.overflow += 1;
                // The real context is smaller than this request, whatever the settings say.
                let used = self.conversation.used(self.overhead);
                self.compact(model, used.min(model.context_size), Keep::Newest)
                    .await?
            }
            Cause::Image if self.conversation.drop_images().await? => {
                let warning = format!("The model refused an image: {}", failure.stop.detail);
                self.session.client.warn(&warning);
                true
            }
            Cause::Reasoning if self.conversation.drop_reasoning().await? => true,
            _ if failure.is_refusal() => {
                self.leave_out_culprit(model, effort, offer, failure, recoveries)
                    .await?
            }
            _ => false,
        })
    }

    async fn leave_out_culprit(
        &mut self,
        model: &Model,
        effort: Option<&str>,
        offer: &Offer<'_>,
        failure: &Failure,
        recoveries: &mut Recoveries,
    ) -> Result<bool, Stop> {
        let session = self.session;
        let warn = |what: &str| (session.client).warn(&format!("{what} {}", failure.stop.detail));
        let request = Request {
            effort,
            tools: &offer.tools,
            messages: self.conversation.for_request().0,
            ..Request::default()
        };
        match culprit::find(&session.service(model), request, offer.built_in).await {
            Culprit::Tool(place) => {
                recoveries.tool += 1;
                let refused = match recoveries.tool > TOOL_RECOVERIES {
                    true => &offer.tools[place..],
                    false => &offer.tools[place..=place],
                };
                (refused.iter()).for_each(|tool| session.mcp.withhold(model, tool));
                let names = Vec::from_iter(refused.iter().map(|tool| &*tool.name)).join(", ");
                warn(&format!(
                    "The model goes on without {names}, which its service refused."
                ));
                Ok(true)
            }
            Culprit::NewMessages => {
                self.conversation.drop_new_texts().await?;
                warn(
                    "The model service refused the latest message or tool result, so the model will not see it.",
                );
                Ok(false)
            }
            // Reasoning is the smaller loss, and asking again also rules out a refusal by chance.
            Culprit::OlderMessages if recoveries.history == 0 => {
                recoveries.history += 1;
                self.conversation.drop_reasoning().await?;
                Ok(true)
            }
            Culprit::OlderMessages if recoveries.history == 1 => {
                recoveries.history += 1;
                let compacted = self
                    .compact(model, model.context_size, Keep::Unanswered)
                    .await?;
                if compacted {
                    warn(
                        "The model service refused the earlier conversation, so a summary replaces it.",
                    );
                }
                Ok(compacted)
            }
            Culprit::OlderMessages | Culprit::Unknown => Ok(false),
        }
    }
}
