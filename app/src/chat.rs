//! The chat page and the composer. Their styles are in `style/chat*.css`.

mod approval;
mod attachments;
mod composer;
mod context;
mod diff;
mod draft;
mod feed;
mod file_link;
mod header;
mod markdown;
mod new_chat;
mod page;
mod queue;
mod steps;
mod store;
mod text_node;
mod usage;

pub use approval::Approvals;
pub use attachments::size_text;
pub use composer::ChipMenu;
pub use context::use_chat_context;
pub use markdown::{MAX_CODE_BYTES, Piece, coloured};
pub use new_chat::{NewChatPage, new_chat_address, prepare_new_chat};
pub use page::ChatPageView;
pub use usage::usage_details;
