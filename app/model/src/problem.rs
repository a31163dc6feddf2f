use derive_more::Display;
use serde::{Deserialize, Serialize};
use strum::{IntoStaticStr, VariantNames};

use crate::{Stop, review::ReviewProblem};

/// Why a request failed, as data: the page words it in the reader's language.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, IntoStaticStr, VariantNames, Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
#[display("{self:?}")]
pub enum Problem {
    SignedOut,
    /// Also the answer for what belongs to someone else.
    NotFound,
    AdminOnly,
    /// A member asked for what only the bot's owner or an administrator may do.
    OwnerOnly,
    UnknownUser,
    /// Administrators cannot disable themselves.
    OwnAccount,
    /// An invitation or a reset link has been used, withdrawn or has expired.
    LinkInvalid,
    /// Only an administrator may name a loopback or private address.
    PrivateAddress,
    McpFailed {
        detail: String,
    },
    McpNeedsSignIn,
    /// The authorization server does not register clients by itself.
    McpNeedsClientId,
    McpSignInFailed {
        detail: String,
    },
    /// The answer belongs to no sign-in that this user has under way.
    McpSignInStale,
    PushFailed {
        detail: String,
    },
    TimeHasPassed,
    Review(ReviewProblem),
    /// It has to wait for a turn, or a schedule's run, to end.
    StillRunning,
    WrongPassword,
    TooManyAttempts {
        retry_in_seconds: u64,
    },
    SetupLinkInvalid,
    PasswordTooShort,
    Empty(Field),
    Malformed(Field),
    TooLong {
        field: Field,
        limit: usize,
    },
    NameTaken,
    /// An API key was pasted where a `claude setup-token` token belongs.
    ApiKeyAsToken,
    TokenAsApiKey,
    /// A stored secret is never sent to an address other than the one it was saved for.
    SecretNeededForNewAddress,
    /// A git address holds a password, which the agent could read in the clone.
    UrlHasCredentials,
    /// The bot's network setting is "none".
    NetworkOff,
    FolderMissing,
    /// It holds, or lies within, Berth's own data.
    FolderForbidden,
    FolderOwnedByRoot,
    FolderUnwritable,
    ProjectNotReady,
    /// Berth sets it itself.
    ReservedVariable {
        name: String,
    },
    /// `name` is the name, or the start of the line.
    NotVariable {
        name: String,
    },
    /// It is a pattern, a list or no host.
    SecretHost {
        name: String,
    },
    /// A saved one cannot change its host or become readable.
    SecretValueNeeded {
        name: String,
    },
    SecretTooShort {
        name: String,
    },
    /// A folder or a repository holds no instructions, skill, command or subagent.
    NoSkillsFound,
    /// `detail` names the file and the cause, or is git's own text.
    SkillsUnreadable {
        detail: String,
    },
    SkillsTooLarge,
    /// It takes a workspace, and the user manages no bot.
    NeedsBot,
    AgentNotReady,
    /// The agent has no way to propose a plan.
    PlanUnsupported,
    /// A test, or a look at the agent's models, failed.
    AgentFailed(Stop),
    DeviceLoginOff,
    IssuerUnreachable {
        detail: String,
    },
    SandboxUnavailable {
        reason: String,
        remedy: String,
    },
    /// Another device answered first, or the agent withdrew the request.
    AlreadyAnswered,
    /// The queued message has been sent or removed.
    NoLongerQueued,
    QueueFull,
    /// The agent offers no model of that name, or several.
    UnknownModel {
        name: String,
    },
    /// The chat has no such turn, or that turn was abandoned or has not ended.
    NoSuchTurn,
    /// Its files were not recorded whole, and later turns have changed them.
    TurnNotRecorded,
    /// It would change a conversation that belongs to all of the bot's members.
    NotInDiscussion,
    CommandInEdit,
    TooManyAttachments,
    AttachmentTooLarge,
    AttachmentMissing {
        name: String,
    },
    DiskFull,
    /// The browser could not reach the server.
    Offline,
    /// The server's log has the cause under this reference.
    Internal {
        reference: String,
    },
}

#[derive(
    Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, IntoStaticStr, VariantNames,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Field {
    Name,
    Password,
    ApiKey,
    Token,
    BaseUrl,
    GitUrl,
    Folder,
    Host,
    Package,
    Version,
    Command,
    Variable,
    Instructions,
    Message,
    Answer,
    Limit,
    Multiplier,
    Model,
    ContextSize,
    Effort,
    Cron,
    Time,
    TimeZone,
    Query,
    Email,
    Image,
    Tool,
    Script,
    Value,
    Description,
    Request,
    Budget,
    Price,
}

impl From<ReviewProblem> for Problem {
    fn from(problem: ReviewProblem) -> Self {
        Self::Review(problem)
    }
}

impl std::error::Error for Problem {}
