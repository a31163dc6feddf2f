use serde::{Deserialize, Serialize};

use crate::{ApprovalId, Choice, Pattern, PlainScript, RefUpdate, RuleId, ToolCall, ToolKind};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Approval {
    pub id: ApprovalId,
    pub subject: Subject,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Subject {
    Action(Box<Action>),
    Plan {
        markdown: String,
    },
    Questions {
        message: String,
        questions: Vec<Question>,
    },
    /// A connection to a host that the bot does not list.
    Host {
        host: String,
        port: u16,
    },
    /// A push with the bot's git token.
    Push {
        repository: String,
        updates: Vec<RefUpdate>,
        /// Git LFS uploads its files first, in a request of its own that updates nothing.
        #[serde(default)]
        lfs_files: usize,
        /// The project asks about every push.
        #[serde(default)]
        always_asks: bool,
    },
    Request(SecretRequest),
}

/// A request that uses a host's secret to change something.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct SecretRequest {
    /// The names of their variables.
    pub secrets: Vec<String>,
    pub method: String,
    pub url: String,
    pub body_start: String,
    pub is_whole: bool,
}

impl SecretRequest {
    pub fn summary(&self) -> String {
        format!("{} {}", self.method, self.url)
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Action {
    pub call: ToolCall,
    /// Its command, if patterns may cover that.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub script: Option<PlainScript>,
    /// Of the script's commands, those that no rule covered when it was asked.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub uncovered: Vec<Vec<String>>,
    /// It is an edit of only the project's own files, also once symbolic links are followed.
    pub ordinary_edit: bool,
    /// It was asked in Plan, which follows no rule and so offers none.
    #[serde(default)]
    pub in_plan: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Question {
    pub id: String,
    pub title: String,
    pub description: String,
    /// Empty for free text.
    pub choices: Vec<Choice>,
    pub multiple: bool,
    pub required: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Answer {
    /// Also approves a plan.
    AllowOnce,
    /// Saves [`Subject::offered_rules`], or lists the host for this bot.
    AllowAlways,
    /// Saves these in place of the offered patterns.
    AllowPatterns(Vec<String>),
    /// Also sends a plan back, or skips questions.
    Deny { comment: String },
    /// Question ids, each with the chosen ids or the typed text.
    Reply(Vec<(String, Vec<String>)>),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Outcome {
    Answered(Answer),
    /// By the access mode or a rule.
    Allowed,
    /// By the access mode.
    Refused,
    Withdrawn,
}

impl Outcome {
    pub fn is_denial(&self) -> bool {
        matches!(self, Self::Refused | Self::Answered(Answer::Deny { .. }))
    }
}

/// What "Always allow" lets through, within one project.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Rule {
    /// This very text, of a command that no pattern may cover.
    Command(String),
    /// A [`Pattern`]. Each command of a script needs one.
    Pattern(String),
    /// Ordinary edits.
    Edits,
    /// A call with this title, such as an MCP tool.
    Tool(String),
    /// This method and address, with any query and body, as in `POST https://example.com/jobs`.
    Request(String),
    /// Pushes that only add commits to this repository's default branch.
    Push(String),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct SavedRule {
    pub id: RuleId,
    /// The project's name.
    pub project: String,
    pub rule: Rule,
}

impl Action {
    /// Its command, or else the agent's own words for it.
    pub fn summary(&self) -> &str {
        self.call.command.as_ref().unwrap_or(&self.call.title)
    }

    /// Whether its command has `git push` in it.
    pub fn is_push(summary: &str) -> bool {
        let words = Vec::from_iter(summary.split([' ', '\n', '\t', ';', '&', '(', ')']));
        words.windows(2).any(|pair| pair == ["git", "push"])
    }

    /// The script's commands that `rules` leave to ask about.
    pub fn commands_without(&self, rules: &[Rule]) -> Option<Vec<Vec<String>>> {
        let pattern = |rule: &Rule| match rule {
            Rule::Pattern(text) => Pattern::parse(text),
            _ => None,
        };
        let patterns = Vec::from_iter(rules.iter().filter_map(pattern));
        let mut commands = self
            .script
            .as_ref()
            .filter(|_| !self.in_plan)?
            .commands
            .clone();
        commands.retain(|command| !patterns.iter().any(|it| it.covers(command)));
        Some(commands)
    }

    /// Whether these cover all that was asked about, and each of them some of it.
    pub fn is_covered_by(&self, patterns: &[String]) -> bool {
        let patterns = Option::<Vec<_>>::from_iter(patterns.iter().map(|it| Pattern::parse(it)));
        patterns.is_some_and(|patterns| {
            let commands = &self.uncovered;
            !patterns.is_empty()
                && (commands.iter()).all(|command| patterns.iter().any(|it| it.covers(command)))
                && (patterns.iter()).all(|pattern| commands.iter().any(|it| pattern.covers(it)))
        })
    }

    /// The one rule that would allow just this, if one can.
    fn rule(&self) -> Option<Rule> {
        let call = &self.call;
        match &call.command {
            _ if self.in_plan => None,
            Some(command) => Some(Rule::Command(command.clone())),
            None if call.kind.changes_files() => self.ordinary_edit.then_some(Rule::Edits),
            None if call.kind == ToolKind::Execute || call.title.is_empty() => None,
            None => Some(Rule::Tool(call.title.clone())),
        }
    }

    /// Whether the two would do exactly the same.
    pub fn same_as(&self, other: &Self) -> bool {
        let (one, other) = (&self.call, &other.call);
        one.kind == other.kind
            && one.command == other.command
            && one.paths == other.paths
            && one.diffs == other.diffs
            && one.input == other.input
            && (one.command.is_some() || one.title == other.title)
            && (one.diffs.iter()).all(|diff| diff.omitted == 0 || diff.digest.is_some())
    }
}

impl Subject {
    /// Whether the gateway asks it, and not the agent. It ends with the process that connected.
    pub fn is_connection(&self) -> bool {
        matches!(
            self,
            Self::Host { .. } | Self::Push { .. } | Self::Request(_)
        )
    }

    pub fn is_allowed_by(&self, rules: &[Rule]) -> bool {
        self.rule().is_some_and(|rule| rules.contains(&rule))
            || matches!(self, Self::Action(it) if it.commands_without(rules) == Some(Vec::new()))
    }

    /// What "Always allow" saves. None, if no rule can allow it.
    pub fn offered_rules(&self) -> Vec<Rule> {
        let mut rules = Vec::new();
        if let Self::Action(action) = self {
            for command in &action.uncovered {
                let rule = Rule::Pattern(Pattern::offered_for(command).to_string());
                if !rules.contains(&rule) {
                    rules.push(rule);
                }
            }
        }
        match rules.is_empty() {
            true => Vec::from_iter(self.rule()),
            false => rules,
        }
    }

    /// What this answer saves.
    pub fn rules_saved_by(&self, answer: &Answer) -> Vec<Rule> {
        match answer {
            Answer::AllowAlways => self.offered_rules(),
            Answer::AllowPatterns(patterns) => (patterns.iter())
                .filter_map(|it| Some(Rule::Pattern(Pattern::parse(it)?.to_string())))
                .collect(),
            Answer::AllowOnce | Answer::Deny { .. } | Answer::Reply(_) => Vec::new(),
        }
    }

    fn rule(&self) -> Option<Rule> {
        match self {
            Self::Action(action) => action.rule(),
            Self::Request(request) => {
                Some(Rule::Request(request.summary().split('?').next()?.into()))
            }
            Self::Push {
                repository,
                updates,
                always_asks,
                ..
            } => {
                let is_ordinary = updates.iter().all(RefUpdate::only_adds)
                    && updates.iter().any(|it| it.is_default);
                (is_ordinary && !always_asks).then(|| Rule::Push(repository.clone()))
            }
            Self::Plan { .. } | Self::Questions { .. } | Self::Host { .. } => None,
        }
    }

    /// Whether `answer` is one that the page offers for this subject.
    pub fn accepts(&self, answer: &Answer) -> bool {
        match (self, answer) {
            (_, Answer::Deny { .. }) => true,
            (Self::Questions { questions, .. }, Answer::Reply(replies)) => {
                questions.iter().all(|question| {
                    let reply = replies.iter().find(|(id, _)| *id == question.id);
                    question.accepts(reply.map_or(&[], |(_, values)| values))
                })
            }
            (Self::Action(action), Answer::AllowPatterns(patterns)) => {
                action.is_covered_by(patterns)
            }
            (Self::Questions { .. }, _)
            | (_, Answer::Reply(_) | Answer::AllowPatterns(_))
            | (Self::Plan { .. }, Answer::AllowAlways) => false,
            (Self::Action(_) | Self::Request(_) | Self::Push { .. }, Answer::AllowAlways) => {
                self.rule().is_some()
            }
            (Self::Host { .. }, Answer::AllowAlways) | (_, Answer::AllowOnce) => true,
        }
    }
}

impl Question {
    fn accepts(&self, values: &[String]) -> bool {
        let offered = |value: &String| self.choices.iter().any(|choice| choice.id == *value);
        (!self.required || !values.is_empty())
            && (self.multiple || values.len() <= 1)
            && (self.choices.is_empty() || values.iter().all(offered))
    }
}

/// What the asker of a request is told. An agent is allowed only once: its own "always" would outlast a stricter mode.
#[derive(Clone, Debug, PartialEq)]
pub enum Decision {
    Allow,
    Deny,
    /// The request crossed a cancel of its prompt.
    Cancel,
    Reply(Vec<(String, Vec<String>)>),
}
