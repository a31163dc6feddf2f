//! An ACP prompt as an item for the model.

use agent_client_protocol::{
    Error,
    v1::schema::{ContentBlock, EmbeddedResourceResource},
};

use crate::{inbox::Item, message::Input};

pub fn read(blocks: Vec<ContentBlock>) -> Result<Item, Error> {
    let unsupported = || Error::invalid_params().data("Only text, images and links are supported.");
    let mut texts = Vec::new();
    let mut images = Vec::new();
    for block in blocks {
        match block {
            ContentBlock::Text(text) => texts.push(text.text),
            ContentBlock::Image(image) => {
                images.push(format!("data:{};base64,{}", image.mime_type, image.data));
            }
            ContentBlock::ResourceLink(link) => {
                texts.push(format!("[{}]({})", link.name, path_of(&link.uri)));
            }
            ContentBlock::Resource(embedded) => match embedded.resource {
                EmbeddedResourceResource::TextResourceContents(file) => {
                    texts.push(format!("{}:\n{}", path_of(&file.uri), file.text));
                }
                _ => return Err(unsupported()),
            },
            _ => return Err(unsupported()),
        }
    }
    let text = texts.join("\n\n");
    let focus = text.trim().strip_prefix("/compact");
    match focus.filter(|rest| rest.is_empty() || rest.starts_with(char::is_whitespace)) {
        Some(focus) if images.is_empty() => Ok(Item::Compact(focus.trim().into())),
        _ => Ok(Item::Message(Input { text, images })),
    }
}

/// The tools take paths, not `file:` URLs.
fn path_of(uri: &str) -> String {
    let url = url::Url::parse(uri).ok();
    let file = url.filter(|url| url.scheme() == "file");
    file.and_then(|url| url.to_file_path().ok())
        .map_or_else(|| uri.into(), |path| path.to_string_lossy().into_owned())
}
