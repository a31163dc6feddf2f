//! One container that runs an operation's commands, each with the variables and in the folder that
//! the steps before it have chosen. No shell is involved.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use berth_model::review::{FilePath, ReviewProblem};
use berth_workspace::{
    Command, Failure, FileLock, Guest, Launch, Location, PROJECTS, Private, Process, Stat,
    WriteOptions,
};
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWriteExt};

use crate::{Folder, Result, failed, output::text};

const TIME_LIMIT: Duration = Duration::from_secs(600);
const OUTPUT_BYTES: usize = 256 << 20;
const COMPLAINT_BYTES: usize = 4000;
const ENV: [(&str, &str); 6] = [
    // A checkout leaves pointers, which `Folder::complete` fills in.
    ("GIT_LFS_SKIP_SMUDGE", "1"),
    ("LC_ALL", "C"),
    ("GIT_TERMINAL_PROMPT", "0"),
    ("GIT_OPTIONAL_LOCKS", "0"),
    ("GIT_NO_LAZY_FETCH", "1"),
    ("GIT_ALLOW_PROTOCOL", "none"),
];

#[derive(Clone, Copy, PartialEq)]
pub enum Rights {
    Read,
    Write,
    /// Writes, with the project's tools for its hooks. An agent may have put programs among those.
    Hooks,
    Network,
}

/// Dropping it ends the container.
pub struct Runner {
    pub guest: Guest,
    _process: Process,
    /// With its links followed.
    pub directory: PathBuf,
    /// The folder does not exist, and `directory` is an empty one in its place.
    pub is_gone: bool,
    env: Vec<(String, OsString)>,
    /// How many of git's settings the variables hold.
    settings: usize,
    locks: Vec<FileLock>,
}

#[must_use]
pub struct Invocation<'a> {
    guest: &'a Guest,
    command: Command,
    input: &'a [u8],
}

pub struct Answer {
    pub code: i32,
    pub output: Vec<u8>,
    pub errors: Vec<u8>,
}

impl Folder<'_> {
    pub(crate) fn directory(&self) -> &str {
        if self.base.directory.is_empty() {
            PROJECTS
        } else {
            &self.base.directory
        }
    }

    pub(crate) async fn start(&self, rights: Rights) -> Result<Runner> {
        self.start_with(rights, None).await
    }

    pub(crate) async fn start_with(
        &self,
        rights: Rights,
        private: Option<Private>,
    ) -> Result<Runner> {
        let mut launch = Launch {
            private,
            command: Vec::new(),
            directory: String::new(),
            read_only: self.base.read_only || rights == Rights::Read,
            terminal: None,
            ..self.base.clone()
        };
        if rights != Rights::Network {
            launch.gateway = None;
            launch.env.clear();
            launch.path.clear();
        }
        if rights == Rights::Hooks {
            launch.path.clone_from(&self.tools);
        }
        let count = launch.env.iter().rfind(|it| it.0 == "GIT_CONFIG_COUNT");
        let settings = count.and_then(|(_, count)| count.parse().ok()).unwrap_or(0);
        let process = self.backend.start(launch).await.map_err(failed)?.process;
        Ok(Runner {
            guest: process.guest().clone(),
            _process: process,
            settings,
            directory: PROJECTS.into(),
            is_gone: false,
            env: ENV.map(|(name, value)| (name.into(), value.into())).into(),
            locks: Vec::new(),
        })
    }

    pub(crate) async fn open(&self, rights: Rights) -> Result<Runner> {
        let mut runner = self.start(rights).await?;
        runner.enter(self.directory()).await?;
        Ok(runner)
    }
}

impl Runner {
    pub async fn enter(&mut self, directory: impl AsRef<OsStr>) -> Result<()> {
        let folder = in_workspace(directory.as_ref());
        let itself = [".".into()];
        let found = tokio::try_join!(
            self.guest.resolve(folder.clone()),
            self.guest.stat(folder, &itself)
        );
        self.directory = match found {
            Err(Failure::NotAFolder) => return Err(ReviewProblem::NotFound),
            found => found.map_err(problem)?.0.into(),
        };
        self.set("GIT_CEILING_DIRECTORIES", ceiling(&self.directory));
        Ok(())
    }

    /// Sets a variable for all further commands.
    pub fn set(&mut self, name: &str, value: impl Into<OsString>) {
        self.env.retain(|(known, _)| known != name);
        self.env.push((name.into(), value.into()));
    }

    /// Overrides one of git's settings for all further commands.
    pub fn configure(&mut self, key: impl Into<OsString>, value: &str) {
        self.set(&format!("GIT_CONFIG_KEY_{}", self.settings), key);
        self.set(&format!("GIT_CONFIG_VALUE_{}", self.settings), value);
        self.settings += 1;
        self.set("GIT_CONFIG_COUNT", self.settings.to_string());
    }

    /// Holds the file's lock for as long as the container lives.
    pub async fn lock(&mut self, file: Location) -> Result<()> {
        let lock = in_time(self.guest.lock(file)).await?;
        self.locks.push(lock.map_err(failed)?);
        Ok(())
    }

    pub fn locate(&self, path: &FilePath) -> Location {
        in_workspace(self.directory.join(os(path.as_bytes())))
    }

    /// Each path is absolute, or lies in the current folder.
    pub async fn stat(&self, paths: &[OsString]) -> Result<Vec<Option<Stat>>> {
        if self.is_gone {
            return Ok(vec![None; paths.len()]);
        }
        let folder = in_workspace(&self.directory);
        self.guest.stat(folder, paths).await.map_err(problem)
    }

    pub async fn exists(&self, path: impl Into<OsString>) -> Result<bool> {
        Ok(self.stat(&[path.into()]).await?[0].is_some())
    }

    /// Creates the file's folders too. With no `mode`, a file that is there keeps its mode.
    pub async fn write(&self, file: Location, mode: Option<u32>, content: &[u8]) -> Result<()> {
        let options = WriteOptions {
            create_folders: true,
            mode,
            ..WriteOptions::default()
        };
        let written = self.guest.write_file(file, options, content).await;
        written.map_err(failed)
    }

    /// Runs a command that has no input and must succeed.
    pub async fn run(&self, words: &'static str, arguments: &[impl AsRef<OsStr>]) -> Result<()> {
        self.command(words).args(arguments).run().await
    }

    /// `words` are split at spaces, so only a literal can be given here. Others go to `arg`.
    pub fn command(&self, words: &'static str) -> Invocation<'_> {
        Invocation {
            guest: &self.guest,
            command: Command {
                words: words.split(' ').map(Into::into).collect(),
                env: self.env.clone(),
                directory: Some(self.directory.clone().into()),
                ..Command::default()
            },
            input: b"",
        }
    }
}

impl<'a> Invocation<'a> {
    pub fn arg(self, word: impl AsRef<OsStr>) -> Self {
        self.args([word])
    }

    pub fn args(mut self, words: impl IntoIterator<Item: AsRef<OsStr>>) -> Self {
        self.command
            .words
            .extend(words.into_iter().map(|word| word.as_ref().into()));
        self
    }

    pub fn env(mut self, name: &str, value: impl AsRef<OsStr>) -> Self {
        self.command.env.push((name.into(), value.as_ref().into()));
        self
    }

    /// Leaves out variables that the runner has set.
    pub fn without(mut self, names: &[&str]) -> Self {
        self.command
            .env
            .retain(|(name, _)| !names.contains(&name.as_str()));
        self
    }

    pub fn directory(mut self, directory: &Path) -> Self {
        self.command.directory = Some(directory.into());
        self.env("GIT_CEILING_DIRECTORIES", ceiling(directory))
    }

    /// Lets it fetch and push. Loopback goes through the gateway too, since the address means the server's.
    pub fn online(self) -> Self {
        self.env("no_proxy", "")
            .env("NO_PROXY", "")
            .env("GIT_ALLOW_PROTOCOL", "http:https:berth-ssh")
    }

    pub fn input(self, input: &'a [u8]) -> Self {
        Self { input, ..self }
    }

    pub async fn attempt(self) -> Result<Answer> {
        let child = self.guest.spawn(self.command).await.map_err(failed)?;
        let mut stdin = child.stdin;
        let feed = async move {
            // A command that has stopped reading says why by its exit.
            let _ = stdin.write_all(self.input).await;
            Ok(())
        };
        let exit = async { child.handle.exited().await.map_err(failed) };
        let all =
            async { tokio::try_join!(feed, read_all(child.stdout), read_all(child.stderr), exit) };
        let ((), output, errors, code) = in_time(all).await??;
        Ok(Answer {
            code,
            output,
            errors,
        })
    }

    pub async fn output(self) -> Result<Vec<u8>> {
        self.attempt().await?.success()
    }

    pub async fn run(self) -> Result<()> {
        self.output().await.map(drop)
    }

    pub async fn line(self) -> Result<String> {
        Ok(text(self.output().await?.trim_ascii_end()))
    }

    /// `None` if the command fails.
    pub async fn line_if_any(self) -> Result<Option<String>> {
        let answer = self.attempt().await?;
        Ok((answer.code == 0).then(|| text(answer.output.trim_ascii_end())))
    }

    pub async fn succeeds(self) -> Result<bool> {
        Ok(self.attempt().await?.code == 0)
    }
}

impl Answer {
    pub fn success(self) -> Result<Vec<u8>> {
        match self.code {
            0 => Ok(self.output),
            _ => Err(failed(self.complaint())),
        }
    }

    /// The end of the error output.
    pub fn complaint(&self) -> String {
        let start = self.errors.len().saturating_sub(COMPLAINT_BYTES);
        text(self.errors[start..].trim_ascii_end())
    }

    /// For a command that tells of its failure on both outputs.
    pub fn merged(mut self) -> Self {
        self.errors.splice(..0, self.output.drain(..));
        self
    }

    pub fn mentions(&self, phrases: &[&str]) -> bool {
        let complaint = self.complaint();
        self.code != 0 && phrases.iter().any(|phrase| complaint.contains(phrase))
    }
}

async fn read_all(stream: impl AsyncRead + Unpin) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    let mut stream = stream.take(OUTPUT_BYTES as u64 + 1);
    stream.read_to_end(&mut bytes).await.map_err(failed)?;
    (bytes.len() <= OUTPUT_BYTES)
        .then_some(bytes)
        .ok_or(ReviewProblem::TooLarge)
}

pub async fn in_time<T>(step: impl Future<Output = T>) -> Result<T> {
    let outcome = tokio::time::timeout(TIME_LIMIT, step).await;
    outcome.map_err(|_| ReviewProblem::TimedOut)
}

/// Keeps git from taking a repository above the folder for the folder's own.
fn ceiling(directory: &Path) -> PathBuf {
    directory.parent().unwrap_or(directory).to_owned()
}

pub fn os(bytes: &[u8]) -> &OsStr {
    OsStr::from_bytes(bytes)
}

/// A path that nothing has yet, and that goes with the container.
pub fn scratch_path() -> String {
    format!("/tmp/berth-{}", uuid::Uuid::new_v4().simple())
}

pub fn in_workspace(path: impl Into<OsString>) -> Location {
    Location {
        path: path.into(),
        within: PROJECTS.into(),
    }
}

pub fn problem(failure: Failure) -> ReviewProblem {
    match failure {
        Failure::NotFound => ReviewProblem::NotFound,
        Failure::Outside => ReviewProblem::OutsideWorkspace,
        Failure::NotAFolder => ReviewProblem::NotAFolder,
        Failure::IsAFolder | Failure::NotAFile => ReviewProblem::NotAFile,
        Failure::AlreadyExists => ReviewProblem::AlreadyExists,
        Failure::PermissionDenied | Failure::ReadOnly => ReviewProblem::PermissionDenied,
        Failure::OtherMount | Failure::Changed | Failure::Other(_) | Failure::Lost(_) => {
            failed(failure)
        }
    }
}
