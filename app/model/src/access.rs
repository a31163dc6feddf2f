use serde::{Deserialize, Serialize};

use crate::{Rule, Subject};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Access {
    #[default]
    Ask,
    AutoEdits,
    NoApprovals,
    ReadOnly,
    Plan,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verdict {
    Allow,
    Refuse,
    AskUser,
}

impl Access {
    pub const ALL: [Self; 5] = [
        Self::Ask,
        Self::AutoEdits,
        Self::NoApprovals,
        Self::ReadOnly,
        Self::Plan,
    ];

    /// In the other modes the projects are mounted read-only.
    pub fn may_write(self) -> bool {
        match self {
            Self::Ask | Self::AutoEdits | Self::NoApprovals => true,
            Self::ReadOnly | Self::Plan => false,
        }
    }

    pub fn decide(self, subject: &Subject, rules: &[Rule]) -> Verdict {
        let ruled = subject.is_allowed_by(rules);
        let action = match (subject, self) {
            (Subject::Action(action), _) => action,
            (Subject::Request(_), Self::ReadOnly | Self::Plan) => return Verdict::Refuse,
            (Subject::Request(_), _) if ruled => return Verdict::Allow,
            // It changes the world outside for good, which No approvals does not cover.
            (Subject::Request(_), Self::Ask | Self::AutoEdits | Self::NoApprovals) => {
                return Verdict::AskUser;
            }
            (Subject::Push { .. }, Self::ReadOnly | Self::Plan) => return Verdict::Refuse,
            (Subject::Push { .. }, _) if ruled => return Verdict::Allow,
            (
                Subject::Push {
                    updates,
                    always_asks: false,
                    ..
                },
                Self::NoApprovals,
            ) if updates.iter().all(|it| it.only_adds() && !it.is_default) => {
                return Verdict::Allow;
            }
            (Subject::Push { .. }, Self::Ask | Self::AutoEdits | Self::NoApprovals) => {
                return Verdict::AskUser;
            }
            (Subject::Plan { .. } | Subject::Host { .. }, Self::ReadOnly) => {
                return Verdict::Refuse;
            }
            // The network setting is a fence of its own, which No approvals does not open.
            (Subject::Plan { .. } | Subject::Host { .. } | Subject::Questions { .. }, _) => {
                return Verdict::AskUser;
            }
        };
        match self {
            Self::ReadOnly => Verdict::Refuse,
            Self::NoApprovals => Verdict::Allow,
            Self::Plan if action.call.kind.changes_files() => Verdict::Refuse,
            Self::AutoEdits if action.ordinary_edit => Verdict::Allow,
            Self::Ask | Self::AutoEdits if ruled => Verdict::Allow,
            Self::Ask | Self::AutoEdits | Self::Plan => Verdict::AskUser,
        }
    }

    /// Whether `path`, relative to the project, is one of its own files. Files that decide what
    /// git or an agent runs are not: editing one would be running a command.
    pub fn is_ordinary_path(path: &str) -> bool {
        const SPECIAL: [&str; 10] = [
            "..",
            ".git",
            ".claude",
            ".codex",
            ".gemini",
            ".opencode",
            ".agents",
            ".mcp.json",
            "opencode.json",
            "opencode.jsonc",
        ];
        let special = |part: &str| SPECIAL.iter().any(|name| name.eq_ignore_ascii_case(part));
        !path.is_empty() && !path.starts_with('/') && !path.split('/').any(special)
    }
}
