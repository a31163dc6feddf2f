//! Limits on what people send. Both halves check them; `docs/limits.md` lists them.

pub const NAME_CHARS: usize = 100;
pub const PASSWORD_MIN_CHARS: usize = 8;
pub const PASSWORD_MAX_CHARS: usize = 1024;
/// Keys, tokens, addresses, arguments and variables.
pub const VALUE_CHARS: usize = 16_384;
/// Hosts, arguments, variables and credentials in one form.
pub const LIST_ITEMS: usize = 500;
pub const INSTRUCTIONS_CHARS: usize = 32_000;
pub const MESSAGE_CHARS: usize = 200_000;
pub const QUEUED_MESSAGES: usize = 50;
/// A longer paste becomes an attachment.
pub const PASTE_BYTES: usize = 16 * 1024;
pub const ATTACHMENT_BYTES: u64 = 250 * 1024 * 1024;
pub const ATTACHMENTS_PER_MESSAGE: usize = 30;
/// Model services refuse an image above 5 MB as base64, and then every later turn too.
pub const NATIVE_IMAGE_BYTES: u64 = 3_700_000;
/// The end of a tool's output that a feed holds. The rest loads on demand.
pub const SHOWN_OUTPUT_BYTES: usize = 16 * 1024;
/// The body of a server function call.
pub const REQUEST_BYTES: usize = 2 * 1024 * 1024;
/// All files of one person's skills, and so of one import.
pub const SKILLS_BYTES: usize = 24 * 1024 * 1024;
pub const SKILLS_FILES: usize = 5000;
/// The id of a model or a reasoning level.
pub const ID_CHARS: usize = 500;
/// A request that names the files of a rewind, a commit or a deletion: some 300,000 of them.
pub const FILE_LIST_BYTES: usize = 64 << 20;
/// How far back one report of the spend reaches.
pub const USAGE_DAYS: u16 = 366;
