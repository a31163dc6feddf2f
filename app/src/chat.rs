//! The chat page and the composer. Their styles are in `style/chat*.css`.

mod approval;
mod attachments;
mod composer;
mod diff;
mod draft;
mod feed;
mod header;
mod markdown;
mod new_chat;
mod page;
mod queue;
mod steps;
mod storage;
mod store;
mod task;
mod text_node;

pub use new_chat::NewChatPage;
pub use page::ChatPageView;
