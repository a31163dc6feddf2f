//! What the user types or pipes in.

use std::{
    fs::File,
    io::{self, BufRead, BufReader, IsTerminal, Read, stderr, stdin},
    os::fd::AsFd,
    sync::Arc,
    thread,
    time::Duration,
};

use anyhow::{Context, Result, bail};
use berth_model::{Field, Problem, limits, validate};
use rustix::termios::{QueueSelector, tcflush};
use tokio::{sync::mpsc, time::timeout};

use super::screen::remark;

/// Lines that follow each other faster than this were pasted together.
const PASTE_GAP: Duration = Duration::from_millis(20);

pub struct Keyboard {
    file: Arc<File>,
    /// Not read until needed: reading a terminal suspends a job in the background.
    lines: Option<mpsc::Receiver<io::Result<String>>>,
}

impl Keyboard {
    pub fn standard_input() -> io::Result<Self> {
        Ok(Self::new(stdin().as_fd().try_clone_to_owned()?.into()))
    }

    /// The terminal that shows our questions, also while standard input is a pipe.
    pub fn terminal() -> Option<Self> {
        match (stderr().is_terminal(), stdin().is_terminal()) {
            (false, _) => None,
            (true, true) => Self::standard_input().ok(),
            (true, false) => File::open("/dev/tty").ok().map(Self::new),
        }
    }

    fn new(file: File) -> Self {
        Self {
            file: Arc::new(file),
            lines: None,
        }
    }

    pub fn is_terminal(&self) -> bool {
        self.file.is_terminal()
    }

    /// `None` at the end of the input.
    pub async fn line(&mut self) -> Result<Option<String>> {
        let lines = self.lines.get_or_insert_with(|| {
            let ((sender, lines), file) = (mpsc::channel(64), self.file.clone());
            // Tokio's own reader would hold up the exit.
            thread::spawn(move || {
                let mut typed = BufReader::new(file).lines();
                typed.try_for_each(|line| sender.blocking_send(line)).ok();
            });
            lines
        });
        let line = lines.recv().await.transpose();
        line.context("The input cannot be read")
    }

    /// Adds the lines that were pasted with `text`.
    pub async fn with_paste(&mut self, mut text: String) -> Result<String> {
        while self.is_terminal()
            && let Ok(line) = timeout(PASTE_GAP, self.line()).await
            && let Some(line) = line?
        {
            text.extend(["\n", &line]);
        }
        Ok(text)
    }

    /// What was typed before a question showed is no answer to it.
    pub fn forget_typed(&mut self) {
        if tcflush(&*self.file, QueueSelector::IFlush).is_ok()
            && let Some(lines) = &mut self.lines
        {
            while lines.try_recv().is_ok() {}
        }
    }
}

/// All of standard input, which may be `limit` characters long.
pub fn read_all(field: Field, limit: usize) -> Result<String> {
    let mut bytes = Vec::new();
    let most_bytes = limit * char::MAX.len_utf8();
    stdin()
        .take(most_bytes as u64 + 1)
        .read_to_end(&mut bytes)?;
    if bytes.len() > most_bytes {
        bail!(Problem::TooLong { field, limit });
    }
    String::from_utf8(bytes).context("Standard input is not UTF-8 text")
}

pub fn read_api_key() -> Result<String> {
    if stdin().is_terminal() {
        remark("Paste the key, then press Enter and Ctrl-D.");
    }
    let text = read_all(Field::ApiKey, limits::VALUE_CHARS)?;
    Ok(validate::secret(&text, Field::ApiKey)?.ok_or(Problem::Empty(Field::ApiKey))?)
}
