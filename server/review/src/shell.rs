//! One container that runs many commands. Their words and input travel as data, never as shell text.

use std::time::Duration;

use berth_model::review::ReviewProblem;
use berth_workspace::{Container, Launch, PROJECTS};
use memchr::memmem;
use tokio::io::{AsyncReadExt, AsyncWriteExt};

use crate::{
    Folder, Result, failed,
    output::{joined, number, split, text, variant},
};

const SCRIPT: &str = concat!(
    include_str!("scripts/serve.sh"),
    include_str!("scripts/repository.sh"),
    include_str!("scripts/remote.sh"),
    include_str!("scripts/store.sh"),
    include_str!("scripts/files.sh"),
    "serve"
);
const TIME_LIMIT: Duration = Duration::from_secs(600);
const OUTPUT_BYTES: usize = 256 << 20;
/// The exit code of a script's one expected failure, which its caller words.
pub const DECLINED: i32 = 98;
const REFUSED: i32 = 99;

#[derive(Clone, Copy, PartialEq)]
pub enum Reach {
    Read,
    Write,
    Network,
}

pub struct Shell {
    pub container: Container,
    mark: String,
}

pub struct Answer {
    pub code: i32,
    pub output: Vec<u8>,
    pub complaint: String,
}

impl Folder<'_> {
    pub(crate) fn directory(&self) -> &str {
        if self.base.directory.is_empty() {
            PROJECTS
        } else {
            &self.base.directory
        }
    }

    pub(crate) async fn start(&self, reach: Reach) -> Result<Shell> {
        let mark = uuid::Uuid::new_v4().simple().to_string();
        let mut launch = Launch {
            command: ["bash", "--norc", "-c", SCRIPT, "berth", &mark]
                .map(String::from)
                .into(),
            directory: String::new(),
            read_only: self.base.read_only || reach == Reach::Read,
            terminal: None,
            ..self.base.clone()
        };
        if reach != Reach::Network {
            launch.gateway = None;
            launch.env.clear();
        }
        let container = self.backend.start(launch).await.map_err(failed)?;
        Ok(Shell { container, mark })
    }

    pub(crate) async fn open(&self, reach: Reach) -> Result<Shell> {
        let mut shell = self.start(reach).await?;
        shell.enter(self.directory().as_bytes()).await?;
        Ok(shell)
    }
}

impl Shell {
    pub async fn enter(&mut self, directory: &[u8]) -> Result<()> {
        match self.call(&[b"enter_folder", directory], b"").await?.code {
            0 => Ok(()),
            1 => Err(ReviewProblem::NotFound),
            _ => Err(ReviewProblem::OutsideWorkspace),
        }
    }

    pub async fn run(&mut self, words: &[&str]) -> Result<Vec<u8>> {
        self.feed(words, b"").await
    }

    pub async fn feed(&mut self, words: &[&str], input: &[u8]) -> Result<Vec<u8>> {
        self.attempt(words, input).await?.success()
    }

    pub async fn line(&mut self, words: &[&str], input: &[u8]) -> Result<String> {
        Ok(text(self.feed(words, input).await?.trim_ascii_end()))
    }

    pub async fn attempt(&mut self, words: &[&str], input: &[u8]) -> Result<Answer> {
        let words: Vec<_> = words.iter().map(|word| word.as_bytes()).collect();
        self.call(&words, input).await
    }

    pub async fn call(&mut self, words: &[&[u8]], input: &[u8]) -> Result<Answer> {
        let exchange = async {
            self.send(words, input).await?;
            self.receive().await
        };
        tokio::time::timeout(TIME_LIMIT, exchange)
            .await
            .map_err(|_| ReviewProblem::TimedOut)?
    }

    pub async fn send(&mut self, words: &[&[u8]], input: &[u8]) -> Result<()> {
        if words.iter().any(|word| word.contains(&0)) {
            return Err(failed("text cannot hold a NUL character"));
        }
        let mut request = format!("{}\0{}\0", words.len(), input.len()).into_bytes();
        request.extend(joined(words.iter().copied()));
        request.extend_from_slice(input);
        let stdin = &mut self.container.stdin;
        stdin.write_all(&request).await.map_err(failed)?;
        stdin.flush().await.map_err(failed)
    }

    async fn receive(&mut self) -> Result<Answer> {
        let mut output = Vec::new();
        let mut searched = 0;
        while output.len() <= OUTPUT_BYTES {
            output.reserve(64 << 10);
            if self
                .container
                .stdout
                .read_buf(&mut output)
                .await
                .map_err(failed)?
                == 0
            {
                let mut last_words = Vec::new();
                let mut stderr = (&mut self.container.stderr).take(4000);
                stderr.read_to_end(&mut last_words).await.map_err(failed)?;
                return Err(failed(format!(
                    "the container ended: {}",
                    text(&last_words)
                )));
            }
            let Some(found) = memmem::find(&output[searched..], self.mark.as_bytes()) else {
                searched = output.len().saturating_sub(self.mark.len());
                continue;
            };
            searched += found;
            if let Some([code, complaint, _]) = split(&output[searched + self.mark.len()..], 0) {
                let (code, complaint) = (number(code)?, text(complaint));
                output.truncate(searched);
                return Ok(Answer {
                    code,
                    output,
                    complaint,
                });
            }
        }
        Err(ReviewProblem::TooLarge)
    }
}

impl Answer {
    pub fn success(self) -> Result<Vec<u8>> {
        match self.code {
            0 => Ok(self.output),
            REFUSED => Err(variant(self.complaint.lines().last().unwrap_or_default())?),
            _ => Err(failed(self.complaint)),
        }
    }

    pub fn mentions(&self, phrases: &[&str]) -> bool {
        phrases.iter().any(|phrase| self.complaint.contains(phrase))
    }
}
