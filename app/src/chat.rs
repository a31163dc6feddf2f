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

pub use approval::Approvals;
/// `highlight_lines(language_or_file_name, code).await`, in the browser only: one `ColouredLine`,
/// a `Vec<(Option<css class>, String)>`, for each item of `code.split('\n')`. `None` if the code
/// is over 64 KiB or the server cannot be reached. An unknown language gives plain lines.
pub use markdown::{ColouredLine, highlight_lines};
pub use new_chat::{NewChatPage, new_chat_address};
pub use page::ChatPageView;
pub use text_node::TextNode;
