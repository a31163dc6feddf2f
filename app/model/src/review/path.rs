use std::{borrow::Cow, fmt, str::FromStr};

use serde::{Deserialize, Serialize};

use super::ReviewProblem;

const PATH_BYTES: usize = 4095;
const NAME_BYTES: usize = 255;

/// A path below a project's folder, in any bytes. The default is the folder itself.
///
/// `Display`, `FromStr` and serde use a form that needs no escaping in JSON or a URL: any byte but
/// `A-Za-z0-9._/-` is `~` and two hex digits. People read [`FilePath::label`].
#[derive(Clone, Default, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct FilePath(Vec<u8>);

impl FilePath {
    pub fn new(bytes: impl Into<Vec<u8>>) -> Result<Self, ReviewProblem> {
        let bytes = bytes.into();
        let is_name = |name: &[u8]| !matches!(name, b"" | b"." | b"..") && name.len() <= NAME_BYTES;
        let plain = bytes.len() <= PATH_BYTES
            && !bytes.contains(&0)
            && (bytes.is_empty() || bytes.split(|&byte| byte == b'/').all(is_name));
        plain.then_some(Self(bytes)).ok_or(ReviewProblem::BadPath)
    }

    pub fn as_bytes(&self) -> &[u8] {
        &self.0
    }

    pub fn is_root(&self) -> bool {
        self.0.is_empty()
    }

    pub fn label(&self) -> Cow<'_, str> {
        String::from_utf8_lossy(&self.0)
    }

    /// The label of the last part.
    pub fn name(&self) -> Cow<'_, str> {
        let name = self.0.rsplit(|&byte| byte == b'/').next();
        String::from_utf8_lossy(name.unwrap_or_default())
    }

    pub fn join(&self, below: impl AsRef<[u8]>) -> Result<Self, ReviewProblem> {
        let slash: &[u8] = if self.is_root() { b"" } else { b"/" };
        Self::new([&self.0, slash, below.as_ref()].concat())
    }

    /// The folders above, outermost first, without the project's own.
    pub fn folders(&self) -> impl DoubleEndedIterator<Item = Self> {
        (0..self.0.len())
            .filter(|&at| self.0[at] == b'/')
            .map(|at| Self(self.0[..at].to_vec()))
    }

    pub fn parent(&self) -> Self {
        self.folders().next_back().unwrap_or_default()
    }

    pub fn is_below(&self, folder: &Self) -> bool {
        let rest = self.0.strip_prefix(folder.as_bytes());
        rest.is_some_and(|rest| rest.starts_with(b"/") || (folder.is_root() && !rest.is_empty()))
    }
}

impl fmt::Display for FilePath {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.iter().try_for_each(|&byte| {
            if byte.is_ascii_alphanumeric() || b"._/-".contains(&byte) {
                write!(formatter, "{}", char::from(byte))
            } else {
                write!(formatter, "~{byte:02X}")
            }
        })
    }
}

impl fmt::Debug for FilePath {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "\"{}\"", self.0.escape_ascii())
    }
}

impl FromStr for FilePath {
    type Err = ReviewProblem;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let mut pieces = text.split('~');
        let mut bytes = Vec::from(pieces.next().unwrap_or_default());
        for piece in pieces {
            let (digits, rest) = piece.split_at_checked(2).ok_or(ReviewProblem::BadPath)?;
            let byte = u8::from_str_radix(digits, 16)
                .ok()
                .filter(|_| !digits.starts_with('+'));
            bytes.push(byte.ok_or(ReviewProblem::BadPath)?);
            bytes.extend(rest.bytes());
        }
        Self::new(bytes)
    }
}

impl TryFrom<String> for FilePath {
    type Error = ReviewProblem;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        text.parse()
    }
}

impl From<FilePath> for String {
    fn from(path: FilePath) -> Self {
        path.to_string()
    }
}
