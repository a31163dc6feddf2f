//! One tool call, merged from the patches that an agent sends.

use std::collections::HashSet;
use std::path::{Component, Path, PathBuf};

use agent_client_protocol::v1::schema::{
    self as acp, ContentBlock, ToolCallContent, ToolCallStatus, ToolCallUpdate,
};
use berth_model::{ToolCall, ToolKind, ToolStatus};
use serde_json::{Value, json};

use crate::diff::file_diffs;
use crate::output::{Output, shortened, text_of};

const TITLE_BYTES: usize = 4096;
const DESCRIPTION_BYTES: usize = 500;
const INPUT_BYTES: usize = 256 * 1024;
/// Tools that only carry a plan, a step list or a question, each of which is shown in its own way.
const CARRIERS: &str = "AskUserQuestion ExitPlanMode TaskCreate TaskUpdate TaskList TaskGet TodoWrite \
                        todowrite update_plan request_user_input";
const SUBAGENT_TOOLS: [&str; 3] = ["Agent", "Task", "task"];
/// Arguments that name a file which is changed, for agents that leave some out of `locations`.
const PATH_ARGUMENTS: &str = "path file_path filePath notebook_path source destination from to \
                              old_path new_path move_path movePath";

#[derive(Default)]
pub struct Call {
    pub call: ToolCall,
    pub output: Output,
    /// The tool's name, or else its first title.
    name: Option<String>,
    kind: acp::ToolKind,
    status: ToolCallStatus,
    is_mcp: bool,
    is_subagent: bool,
    pub input: Value,
    /// The last text content.
    pub text: Option<String>,
    changes: Vec<acp::Diff>,
}

impl Call {
    pub fn merge(&mut self, update: ToolCallUpdate, project: &str) {
        let (fields, meta) = (update.fields, Value::from(update.meta.unwrap_or_default()));
        let was_running = self.status == ToolCallStatus::InProgress;
        self.name = fields
            .name
            .or(self.name.take())
            .or_else(|| fields.title.clone());
        self.kind = fields.kind.unwrap_or(self.kind);
        self.is_subagent |= meta["berth"]["subagent"] == true;
        self.is_mcp |= meta["is_mcp_tool_call"] == true;
        if let Some(status) = fields.status.filter(|_| !self.is_over()) {
            self.status = status;
        }
        if let Some(title) = fields.title {
            self.call.title = shortened(&title.replace(&format!("{project}/"), ""), TITLE_BYTES);
        }
        if let Some(input) = fields.raw_input {
            self.input = input;
        }
        if let Some(content) = fields.content {
            self.merge_content(content, project);
        }
        self.call.kind = self.our_kind();
        let locations = fields.locations.unwrap_or_default();
        self.merge_paths(locations.into_iter().map(|at| at.path).collect(), project);
        self.show_input(project);
        self.merge_result(&meta, &fields.raw_output.unwrap_or_default(), was_running);
    }

    pub fn is_over(&self) -> bool {
        self.call.status != ToolStatus::Running
    }

    pub fn switches_mode(&self) -> bool {
        self.kind == acp::ToolKind::SwitchMode
    }

    pub fn is_carrier(&self) -> bool {
        self.switches_mode() || CARRIERS.split(' ').any(|name| self.is_named(name))
    }

    /// Frees what only a running call needs.
    pub fn slim(&mut self) {
        (self.input, self.text, self.changes) = Default::default();
    }

    fn is_named(&self, name: &str) -> bool {
        // A title can be a command, so it names only tools of no particular kind.
        matches!(self.kind, acp::ToolKind::Other | acp::ToolKind::Think)
            && self.name.as_deref() == Some(name)
    }

    fn our_kind(&self) -> ToolKind {
        let deletes = |change: &acp::Diff| {
            let kind = change.meta.as_ref().and_then(|meta| meta.get("kind"));
            kind.is_some_and(|kind| kind == "delete")
        };
        match self.kind {
            _ if self.is_mcp => ToolKind::Other,
            _ if self.is_subagent || SUBAGENT_TOOLS.iter().any(|name| self.is_named(name)) => {
                ToolKind::Subagent
            }
            acp::ToolKind::Edit if self.changes.is_empty() && self.call.kind.changes_files() => {
                self.call.kind
            }
            acp::ToolKind::Edit if !self.changes.is_empty() && self.changes.iter().all(deletes) => {
                ToolKind::Delete
            }
            acp::ToolKind::Edit => ToolKind::Edit,
            acp::ToolKind::Read => ToolKind::Read,
            acp::ToolKind::Search => ToolKind::Search,
            acp::ToolKind::Delete => ToolKind::Delete,
            acp::ToolKind::Move => ToolKind::Move,
            acp::ToolKind::Execute => ToolKind::Execute,
            acp::ToolKind::Fetch => ToolKind::Fetch,
            _ => ToolKind::Other,
        }
    }

    fn merge_content(&mut self, content: Vec<ToolCallContent>, project: &str) {
        let (mut texts, mut changes, mut has_terminal) = (Vec::new(), Vec::new(), false);
        for item in content {
            match item {
                ToolCallContent::Content(acp::Content {
                    content: ContentBlock::Text(text),
                    ..
                }) => texts.push(text.text),
                ToolCallContent::Diff(change) => changes.push(change),
                ToolCallContent::Terminal(_) => has_terminal = true,
                _ => {}
            }
        }
        let only_describes = self.status == ToolCallStatus::Pending
            && (has_terminal || self.our_kind() == ToolKind::Subagent);
        self.text = (!texts.is_empty() && !only_describes).then(|| texts.join("\n"));
        // A result replaces the content, but the diff is still what the call did.
        if !changes.is_empty() && changes != self.changes {
            self.call.diffs = file_diffs(&changes, project);
            self.changes = changes;
        }
    }

    /// Paths only ever add up, since an approval depends on knowing them all.
    fn merge_paths(&mut self, mut found: Vec<PathBuf>, project: &str) {
        found.extend(self.changes.iter().map(|change| change.path.clone()));
        if self.call.kind.changes_files() {
            let files = self.input["files"].as_array().into_iter().flatten();
            for arguments in files.chain([&self.input]) {
                let values = PATH_ARGUMENTS.split(' ').map(|key| &arguments[key]);
                found.extend(values.filter_map(Value::as_str).map(PathBuf::from));
            }
        }
        let mut known: HashSet<String> = self.call.paths.iter().cloned().collect();
        let is_command = self.call.kind == ToolKind::Execute;
        let paths = found.iter().map(|path| project_path(path, project));
        self.call.paths.extend(
            paths.filter(|path| !(is_command && path == ".") && known.insert(path.clone())),
        );
    }

    fn show_input(&mut self, project: &str) {
        if self.call.kind == ToolKind::Execute {
            self.call.command = command_in(&self.input, project).or(self.call.command.take());
            self.call.description =
                description(&self.input["description"]).or(self.call.description.take());
        }
        let asks_for_more = !self.input["additionalPermissions"].is_null();
        if !asks_for_more && (self.call.command.is_some() || !self.call.diffs.is_empty()) {
            self.call.input = None;
        } else if !self.input.is_null() && self.input != json!({}) {
            self.call.input = Some(shortened(&self.input.to_string(), INPUT_BYTES));
        }
    }

    fn merge_result(&mut self, meta: &Value, raw: &Value, was_running: bool) {
        let pieces = [
            &meta["terminal_output_delta"]["data"],
            &meta["terminal_output"]["data"],
            &meta["berth"]["output"],
        ];
        for piece in pieces.into_iter().filter_map(Value::as_str) {
            self.output.append(piece);
        }
        if let Some(start) = meta["berth"]["outputStart"].as_str() {
            self.output.prepend(start);
        }
        // Claude Code's final content wraps a subagent's report in a notice meant for the model.
        if self.call.kind == ToolKind::Subagent
            && let Some(report) = text_of(&meta["claudeCode"]["toolResponse"]["content"])
        {
            self.output.catch_up(&report, true);
        }
        let codes = [
            &meta["terminal_exit"]["exit_code"],
            &meta["berth"]["exitCode"],
            &raw["exit_code"],
            &raw["metadata"]["exit"],
        ];
        let exit_code = codes
            .into_iter()
            .find_map(|code| i32::try_from(code.as_i64()?).ok());
        self.call.exit_code = exit_code.or(self.call.exit_code);

        self.call.status = match self.status {
            ToolCallStatus::Completed if self.call.exit_code.unwrap_or(0) == 0 => ToolStatus::Done,
            ToolCallStatus::Completed | ToolCallStatus::Failed => ToolStatus::Failed,
            _ => self.call.status,
        };
        let diff_says_all = self.call.status == ToolStatus::Done && !self.call.diffs.is_empty();
        if self.is_over() && !diff_says_all {
            if let Some(whole) = self.text.take().or_else(|| text_of(raw)) {
                self.output.catch_up(&whole, true);
            }
        } else if was_running
            && self.call.kind == ToolKind::Execute
            && let Some(whole) = &self.text
        {
            self.output.catch_up(whole, false);
        }
    }
}

/// What a model says that its command is for.
pub fn description(text: &Value) -> Option<String> {
    Some(shortened(text.as_str()?.trim(), DESCRIPTION_BYTES)).filter(|it| !it.is_empty())
}

/// Relative inside the project, otherwise absolute. Past a symbolic link `..` could lead anywhere,
/// so a path that has one does not count as inside.
pub fn project_path(path: &Path, project: &str) -> String {
    let absolute: PathBuf = Path::new(project).join(path).components().collect();
    match absolute.strip_prefix(project) {
        Ok(inside) if inside.as_os_str().is_empty() => ".".into(),
        Ok(inside) if inside.components().all(|part| part != Component::ParentDir) => {
            inside.display().to_string()
        }
        _ => absolute.display().to_string(),
    }
}

/// The folder is part of the command: a rule for `rm -r *` in one must not pass it in another.
fn command_in(input: &Value, project: &str) -> Option<String> {
    let given = [&input["command"], &input["cmd"]];
    let line = match given.into_iter().find(|value| !value.is_null())? {
        Value::Array(words) => {
            let words: Option<Vec<_>> = words.iter().map(Value::as_str).collect();
            shlex::try_join(words?).ok()?
        }
        line => line.as_str()?.to_owned(),
    };
    let line = script_of(&line).unwrap_or(line);
    let folder = ["workdir", "cwd"]
        .iter()
        .find_map(|key| input[key].as_str());
    match folder.map(|folder| project_path(Path::new(folder), project)) {
        Some(folder) if folder != "." => {
            Some(format!("cd {} && {line}", shlex::try_quote(&folder).ok()?))
        }
        _ => Some(line),
    }
}

/// The script of `bash -lc SCRIPT`, if the line holds nothing else.
fn script_of(line: &str) -> Option<String> {
    let (program, rest) = line.split_once(' ')?;
    let shell = ["/usr/bin/", "/bin/", ""]
        .iter()
        .find_map(|folder| program.strip_prefix(folder))?;
    let quoted = rest
        .strip_prefix("-lc ")
        .or_else(|| rest.strip_prefix("-c "))?;
    let [script] = <[String; 1]>::try_from(shlex::split(quoted)?).ok()?;
    let is_literal = shlex::try_quote(&script).ok()? == quoted || quoted == format!("'{script}'");
    (["bash", "sh", "zsh"].contains(&shell) && is_literal).then_some(script)
}
