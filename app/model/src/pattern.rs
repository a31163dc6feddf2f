//! Patterns such as `pytest *`, with which "Always allow" covers a family of commands.

use serde::{Deserialize, Serialize};

/// These take a second word that says what they do.
const HAS_SUBCOMMANDS: &str = "npm pnpm yarn bun deno cargo rustup go pip pip3 pipx uv poetry pdm conda \
    mise make just task rake mix dotnet gradle gradlew mvn mvnw composer bundle gem swift flutter dart \
    npx pnpx bunx uvx python python3 node ruby php perl sh bash zsh";
/// These take two, as `gh pr view` does.
const HAS_NOUN_AND_VERB: &str = "gh glab";
/// Of any other git command, one option more can throw work away, as with `clean`, `stash` or `branch`.
const GIT_KEEPS_WORK: &str = "add blame commit describe diff fetch log ls-files ls-tree merge-base push rev-list rev-parse shortlog show status";
/// Their value says where the job is done, and not what it is.
const PLACE_OPTIONS: &str =
    "-C -F -w --filter --prefix --workspace --dir --cwd --directory --project";
/// After these, one more word says what is run.
const RUNS: &str = "run run-script exec dlx x -m tool";
/// With any arguments these would delete, send or run anything, so only the very command is offered.
const TOO_GENERAL: &str = "rm mv cp dd ln tee chmod chown truncate shred rsync tar unzip curl wget ssh scp nc sudo su \
    env xargs find sed awk gawk nohup nice setsid time watch exec command builtin kill pkill killall \
    docker podman kubectl helm terraform aws gcloud az";

/// A command line in which nothing is hidden: no substitution, no inline code, and no file outside the project.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct PlainScript {
    /// The words of each of its simple commands.
    pub commands: Vec<Vec<String>>,
    /// The files that its redirections name, relative to the project.
    pub files: Vec<String>,
}

/// The words that a command begins with, and whether more may follow.
#[derive(Clone, Debug, PartialEq)]
pub struct Pattern {
    words: Vec<String>,
    is_open: bool,
}

impl Pattern {
    /// `None` unless it names a program, and has a `*` only as its last word.
    pub fn parse(text: &str) -> Option<Self> {
        let text = text.trim();
        let open = (text.strip_suffix('*')).filter(|it| it.ends_with(char::is_whitespace));
        let words = shlex::split(open.unwrap_or(text))?;
        (!words.first()?.contains('*')).then_some(Self {
            words,
            is_open: open.is_some(),
        })
    }

    /// The narrowest that spares the next question about the same job.
    pub fn offered_for(command: &[String]) -> Self {
        let is_variable =
            |word: &&String| word.split('/').next().is_some_and(|it| it.contains('='));
        let start = command.iter().take_while(is_variable).count();
        let kept = words_that_name_the_job(&command[start..]).map(|count| start + count);
        Self {
            words: command[..kept.unwrap_or(command.len())].to_vec(),
            is_open: kept.is_some(),
        }
    }

    pub fn covers(&self, command: &[String]) -> bool {
        command.starts_with(&self.words) && (self.is_open || command.len() == self.words.len())
    }
}

/// `None` if no start of the command is narrow enough.
fn words_that_name_the_job(command: &[String]) -> Option<usize> {
    let program = command.first()?.rsplit('/').next()?;
    let program = program.split('.').next()?;
    let is_in = |word: &str, names: &str| names.split_whitespace().any(|name| name == word);
    let plain_word = |at: usize| command.get(at).filter(|it| !it.starts_with('-'));
    let job_from =
        |at: usize| Some(at + words_that_name_the_job(plain_word(at).map(|_| &command[at..])?)?);
    let mut at = 1;
    while let Some(word) = command.get(at) {
        at += match word {
            toolchain if toolchain.starts_with('+') => 1,
            option if is_in(option, PLACE_OPTIONS) => 2,
            _ => break,
        };
    }
    match program {
        "timeout" => plain_word(1).and(job_from(2)),
        "git" => is_in(command.get(at)?, GIT_KEEPS_WORK).then_some(at + 1),
        _ if is_in(program, HAS_NOUN_AND_VERB) => {
            (plain_word(1)? != "api").then_some(plain_word(2).map(|_| 3)?)
        }
        _ if !is_in(program, HAS_SUBCOMMANDS) => (!is_in(program, TOO_GENERAL)).then_some(1),
        _ if is_in(command.get(at)?, RUNS) && !is_in(program, "cargo go dotnet swift") => {
            job_from(at + 1)
        }
        _ => plain_word(at).map(|_| at + 1),
    }
}

impl std::fmt::Display for Pattern {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let is_bare = |letter: char| letter.is_alphanumeric() || "-_./:=@+,%".contains(letter);
        let words =
            self.words
                .iter()
                .map(|word| match !word.is_empty() && word.chars().all(is_bare) {
                    true => word.clone(),
                    false => format!("'{}'", word.replace('\'', r"'\''")),
                });
        let words = words.chain(self.is_open.then(|| "*".into()));
        formatter.write_str(&Vec::from_iter(words).join(" "))
    }
}
