//! Streamed text, as it should read.

/// More than any real message. A flood must not gather here while its process is ended.
pub const KEPT_BYTES: usize = 1 << 20;

/// One kind of text: the answer, the thinking, or a subagent's words.
#[derive(Default)]
pub struct Prose {
    message: Option<String>,
    /// What the reader has of the current message.
    shown: String,
    /// Whether nothing else has been shown since.
    adjoins: bool,
    retried: bool,
    /// How much of `shown` a retry has said again so far.
    repeated: Option<usize>,
}

impl Prose {
    /// The part of a chunk to show.
    pub fn add(&mut self, message: Option<&str>, chunk: &str) -> Option<String> {
        if chunk.is_empty() {
            return None;
        }
        let mut is_new = message.is_some() && message != self.message.as_deref();
        self.message = message.map(str::to_owned).or(self.message.take());
        if std::mem::take(&mut self.retried) && !self.shown.is_empty() {
            (self.repeated, is_new) = (Some(0), false);
        }

        let mut text = chunk.to_owned();
        if let Some(length) = self.repeated.take().filter(|_| !is_new) {
            let (repeated, rest) = self.shown.split_at(length);
            if rest.starts_with(chunk) {
                self.repeated = Some(length + chunk.len());
                return None;
            }
            match chunk.strip_prefix(rest) {
                Some(more) => text = more.to_owned(),
                None => (text, is_new) = (format!("{repeated}{chunk}"), true),
            }
        }

        let needs_break = is_new && self.adjoins && !self.shown.ends_with("\n\n");
        if is_new || self.shown.len() > KEPT_BYTES {
            self.shown.clear();
        }
        self.shown.push_str(&text);
        self.adjoins = true;
        Some(if needs_break {
            format!("\n\n{text}")
        } else {
            text
        })
    }

    /// The model starts its answer again, perhaps with the same words.
    pub fn retry(&mut self) {
        self.retried = true;
    }

    /// Text of another kind has come in between.
    pub fn pause(&mut self) {
        self.adjoins = false;
    }
}
