//! Types and pure rules shared by the browser and the server.
//!
//! This crate knows nothing of Leptos, ACP or I/O. Everything reachable from [`Event`] and
//! [`ChatState`] is stored, so a change there must still read what was written before.

mod access;
mod account;
mod agent;
mod alert;
mod approval;
mod audit;
mod bot;
mod catalog;
mod chat;
mod connection;
mod dependants;
pub mod discuss;
mod environment;
mod event;
mod feed;
mod ids;
pub mod limits;
pub mod markdown;
mod message;
mod pattern;
mod problem;
mod project;
pub mod prose;
mod push;
pub mod review;
mod schedule;
mod search;
pub mod skills;
pub mod slash;
mod spend;
mod state;
mod stop;
pub mod terminal;
mod tool;
pub mod validate;
mod variable;
mod watchdog;
mod wire;
mod workspace;

pub use access::{Access, Verdict};
pub use account::{ApiToken, Invitation, Member, Person, Role, User};
pub use agent::{
    AdapterState, AgentSetup, AgentStatus, AgentTraits, CustomAgent, CustomCredential, DeviceLogin,
    Fallback, FallbackCause, Missing, Program, SetupForm, SetupMode, TestReport,
};
pub use alert::{Alert, AlertKind, PushSubscription, Waiting};
pub use approval::{
    Action, Answer, Approval, Decision, Outcome, Question, Rule, SavedRule, SecretRequest, Subject,
};
pub use audit::{AuditAction, AuditArea, AuditRecord};
pub use bot::{Bot, BotSettings, Network};
pub use catalog::{Catalog, Choice, Command, ModelNote, ModelOption};
pub use chat::{
    ChatKind, ChatPage, ChatStatus, ChatSummary, Choices, Fork, ForkPoint, LastChoices, NewChat,
    WorktreeChoice,
};
pub use connection::{
    ConnectedModel, ListedModel, McpOauth, McpOffer, McpServer, McpSignIn, McpTransport, Protocol,
    SecretHeader,
};
pub use dependants::{Dependants, Dependency};
pub use environment::{EnvironmentRun, EnvironmentState, FilesOff, Proposal, Recipe};
pub use event::{Event, Logged, Notice, Phase, RestartCause, Step, StepStatus, Usage};
pub use feed::{Entry, EntryKind, Feed};
pub use ids::{
    AgentId, ApprovalId, AttachmentId, BotId, ChatId, McpServerId, MessageId, ModelId, ProjectId,
    RoleId, RuleId, ScheduleId, Seq, Timestamp, TokenId, UserId,
};
pub use message::{Attachment, Author, Delivery, Draft, Message, Quote, image_type};
pub use pattern::{Pattern, PlainScript};
pub use problem::{Field, Problem};
pub use project::{NewProject, Project, ProjectSource, ProjectState};
pub use push::{Loss, RefUpdate};
pub use schedule::{Repeat, Run, Schedule, ScheduleRow, Timing};
pub use search::{Excerpt, ExportFormat, Passage, SearchHit};
pub use skills::{Skill, SkillFile, SkillKind};
pub use spend::{
    Budget, BudgetScope, BudgetState, Meter, Price, Spent, Tokens, UsageReport, UsageRow,
    dollars_text, tokens_text,
};
pub use state::{ChatState, Queued, Turn};
pub use stop::{Stop, StopReason};
pub use tool::{DiffLine, FileDiff, Hunk, LineKind, ToolCall, ToolKind, ToolStatus};
pub use variable::{SECRET_MIN_BYTES, Variable, not_variable, parse_env};
pub use watchdog::Watchdog;
pub use wire::{ClientFrame, ServerFrame, Topic};
pub use workspace::{BackendKind, Limits, Storage, WorkspaceState};
