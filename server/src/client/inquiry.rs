//! An approval, a plan or an agent's questions, asked and answered in lines of text.

use berth_model::{
    Answer, Approval, ApprovalId, LineKind, Loss, Question, Rule, Subject, ToolCall,
};

pub struct Inquiry {
    approval: Approval,
    /// Only who manages the bot can save a rule.
    may_save: bool,
    replies: Vec<(String, Vec<String>)>,
}

impl Inquiry {
    pub fn new(approval: Approval, may_save: bool) -> Self {
        Self {
            approval,
            may_save,
            replies: Vec::new(),
        }
    }

    pub fn id(&self) -> ApprovalId {
        self.approval.id
    }

    pub fn description(&self) -> String {
        match &self.approval.subject {
            Subject::Action(action) => format!("Approval needed: {}", whole_call(&action.call)),
            Subject::Plan { markdown } => format!("The agent proposes this plan:\n{markdown}"),
            Subject::Questions { message, .. } => format!("The agent asks: {message}"),
            Subject::Host { host, port } => format!("Approval needed: connect to {host}:{port}"),
            Subject::Request(request) => {
                let secrets = request.secrets.join(", ");
                let more = if request.is_whole { "" } else { "…" };
                format!(
                    "Approval needed: {} with {secrets}\n{}{more}",
                    request.summary(),
                    request.body_start
                )
            }
            Subject::Push {
                repository,
                updates,
                lfs_files,
                ..
            } => {
                let mut text = format!("Approval needed: push to {repository}");
                if *lfs_files > 0 {
                    text += &format!("\n  Git LFS files: {lfs_files}");
                }
                for update in updates {
                    let verb = match update.loss {
                        _ if update.deletes => "delete",
                        Loss::Commits { .. } => "rewrite",
                        Loss::None | Loss::Unknown => "update",
                    };
                    let default = if update.is_default {
                        ", the default branch"
                    } else {
                        ""
                    };
                    text += &format!("\n  {verb} {}{default}", update.name);
                    match &update.loss {
                        Loss::Commits {
                            newest,
                            count: count @ 1..,
                        } => {
                            text += &format!(
                                "\n  commits that would be lost: {count}\n    {}",
                                newest.join("\n    ")
                            );
                        }
                        Loss::Unknown => {
                            text += "\n  could not check whether commits would be lost"
                        }
                        _ => {}
                    }
                }
                text
            }
        }
    }

    pub fn prompt(&self) -> String {
        if let Some(question) = self.question() {
            return question_prompt(question);
        }
        match (&self.approval.subject, self.always()) {
            (Subject::Plan { .. }, _) => "Approve? [y]es, [n]o [what should change]: ".to_owned(),
            (Subject::Questions { .. }, _) => "Go on? [y]es, [n]o: ".to_owned(),
            (_, Some(scope)) => format!("Allow? [y]es, [a]lways {scope}, [n]o [reason]: "),
            (_, None) => "Allow? [y]es, [n]o [reason]: ".to_owned(),
        }
    }

    /// `None` until the answer is whole: the prompt is then to be shown again.
    pub fn take(&mut self, line: &str) -> Option<Answer> {
        let line = line.trim();
        if let Some(question) = self.question() {
            if line.eq_ignore_ascii_case("/skip") {
                return Some(denial(""));
            }
            let reply = (question.id.clone(), values(question, line)?);
            self.replies.push(reply);
            let is_whole = self.question().is_none();
            return is_whole.then(|| Answer::Reply(std::mem::take(&mut self.replies)));
        }
        let (word, rest) = line.split_once([' ', ',']).unwrap_or((line, ""));
        match (word.to_lowercase().as_str(), rest.trim()) {
            ("y" | "yes", "") => Some(match self.approval.subject {
                Subject::Questions { .. } => Answer::Reply(Vec::new()),
                _ => Answer::AllowOnce,
            }),
            ("a" | "always", "") => self.always().map(|_| Answer::AllowAlways),
            ("n" | "no", comment) => Some(denial(comment)),
            _ => None,
        }
    }

    fn question(&self) -> Option<&Question> {
        match &self.approval.subject {
            Subject::Questions { questions, .. } => questions.get(self.replies.len()),
            _ => None,
        }
    }

    /// What "always" would cover.
    fn always(&self) -> Option<String> {
        let words = |rule| match rule {
            Rule::Pattern(pattern) => format!("`{pattern}`"),
            Rule::Command(_) => "this command".into(),
            Rule::Edits => "edits in this project".into(),
            Rule::Push(_) => "pushes that only add commits to this default branch".into(),
            Rule::Tool(_) => "this tool".into(),
            Rule::Request(_) => "this method and address".into(),
        };
        match &self.approval.subject {
            _ if !self.may_save => None,
            Subject::Host { .. } => Some("for this bot".into()),
            subject => (subject.offered_rules().into_iter().map(words))
                .reduce(|all, next| format!("{all} and {next}")),
        }
    }
}

fn denial(comment: &str) -> Answer {
    Answer::Deny {
        comment: comment.to_owned(),
    }
}

fn whole_call(call: &ToolCall) -> String {
    let mut lines = vec![match &call.command {
        Some(command) => format!("run\n$ {command}"),
        None => call.title.clone(),
    }];
    let has_diff = |path: &&String| call.diffs.iter().any(|diff| diff.path == **path);
    lines.extend(call.paths.iter().filter(|path| !has_diff(path)).cloned());
    lines.extend(call.input.clone());
    for diff in &call.diffs {
        lines.push(format!("=== {}", diff.path));
        for line in diff.hunks.iter().flat_map(|hunk| &hunk.lines) {
            let sign = match line.0 {
                LineKind::Same => ' ',
                LineKind::Added => '+',
                LineKind::Removed => '-',
            };
            lines.push(format!("{sign}{}", line.1));
        }
        if diff.omitted > 0 {
            lines.push(format!("Lines not shown: {}", diff.omitted));
        }
    }
    lines.join("\n")
}

fn question_prompt(question: &Question) -> String {
    let mut lines = vec![question.title.clone(), question.description.clone()];
    for (number, choice) in (1..).zip(&question.choices) {
        let line = format!("  {number}. {}  {}", choice.name, choice.description);
        lines.push(line.trim_end().to_owned());
    }
    let wanted = match (question.choices.is_empty(), question.multiple) {
        (true, _) => "Your answer",
        (false, false) => "A number",
        (false, true) => "Numbers, with commas",
    };
    let optional = if question.required {
        ""
    } else {
        ", Enter for none"
    };
    lines.push(format!("{wanted}{optional}, or /skip: "));
    lines.retain(|line| !line.is_empty());
    lines.join("\n")
}

/// `None` if the line is no answer to the question.
fn values(question: &Question, line: &str) -> Option<Vec<String>> {
    if line.is_empty() {
        return (!question.required).then(Vec::new);
    }
    if question.choices.is_empty() {
        return Some(vec![line.to_owned()]);
    }
    let chosen = |word: &str| {
        let word = word.trim().to_lowercase();
        let mut choices = (1_usize..).zip(&question.choices);
        let numbered = choices
            .clone()
            .find(|(number, _)| word.parse() == Ok(*number));
        let named = || choices.find(|(_, it)| it.name.to_lowercase() == word);
        Some(numbered.or_else(named)?.1.id.clone())
    };
    if question.multiple {
        line.split(',').map(chosen).collect()
    } else {
        Some(vec![chosen(line)?])
    }
}
