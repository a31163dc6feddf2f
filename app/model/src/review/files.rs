use serde::{Deserialize, Serialize};

use super::FilePath;

/// Changes whenever the content does.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Version(pub String);

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Listing {
    /// Folders first, then by name.
    pub entries: Vec<FileEntry>,
    /// How many more there are, past [`super::LISTED_ENTRIES`].
    pub omitted: usize,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct FileEntry {
    pub path: FilePath,
    pub kind: FileKind,
    pub bytes: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum FileKind {
    Folder,
    File,
    /// Listing it tells whether it leads to a folder.
    Link,
    Special,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Content {
    /// Without a byte order mark, and with `\n` for `\r\n`. Saving puts both back.
    Text {
        text: String,
        version: Version,
    },
    /// A raster image, known by its first bytes. SVG is text.
    Image {
        media_type: String,
        bytes: u64,
    },
    Binary {
        bytes: u64,
    },
    TooLarge {
        bytes: u64,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Overwrite {
    Refuse,
    /// Replaces a file, but never a folder.
    Allow,
}
