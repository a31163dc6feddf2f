use serde::{Deserialize, Serialize};
use strum::{IntoStaticStr, VariantNames};

use crate::Timestamp;

/// How a turn ended.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Stop {
    pub reason: StopReason,
    /// The provider's words, or the agent's last error output.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub detail: String,
    /// When the provider said to try again.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub resets_at: Option<Timestamp>,
}

#[derive(
    Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, IntoStaticStr, VariantNames,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum StopReason {
    /// The only success.
    Completed,
    ByUser,
    /// The agent ended its turn because a request was denied or refused.
    Denied,
    Looping,
    TooManyCalls,
    /// A limit that resets by itself, of a rate or a subscription.
    RateLimit,
    /// A balance that is used up.
    Quota,
    Network,
    /// The model service is overloaded, or fails on its own side.
    Overloaded,
    /// A budget that was set in Berth is used up.
    Budget,
    /// A budget in dollars applies, and the model that `detail` names has no price.
    Unpriced,
    /// The model service failed in some other way.
    Provider,
    OutputLimit,
    CredentialRejected,
    Refusal,
    /// The agent exited, or reported an error of its own.
    Crashed,
    /// The agent printed something other than ACP, or a frame above the limit.
    Garbled,
    /// The agent did not answer while it started.
    Unresponsive,
    /// The workspace's memory limit was reached, and the kernel killed a process.
    OutOfMemory,
    /// It was filling the server's disk.
    DiskFull,
    /// It could not be installed, or its sandbox could not start.
    NotStarted,
    NeedsSetup,
    /// The agent was switched off or removed during the turn.
    SwitchedOff,
    EffortUnavailable,
    ModelUnavailable,
    /// The agent would not take the access mode.
    AccessUnavailable,
    /// `detail` names the file.
    AttachmentUndeliverable,
    /// The server stopped twice during this turn.
    Interrupted,
    /// The server could not store the turn's events.
    Storage,
}

impl StopReason {
    /// Whether the person has to choose another model or level.
    pub fn lacks_choice(self) -> bool {
        matches!(self, Self::EffortUnavailable | Self::ModelUnavailable)
    }

    /// Whether waiting may cure it.
    pub fn passes(self) -> bool {
        matches!(self, Self::RateLimit | Self::Network | Self::Overloaded)
    }

    /// Whether it needs a reaction.
    pub fn is_warning(self) -> bool {
        !matches!(self, Self::Completed | Self::ByUser | Self::Denied)
    }

    pub fn because(self, detail: impl Into<String>) -> Stop {
        Stop {
            reason: self,
            detail: detail.into(),
            resets_at: None,
        }
    }
}

impl From<StopReason> for Stop {
    fn from(reason: StopReason) -> Self {
        reason.because("")
    }
}
