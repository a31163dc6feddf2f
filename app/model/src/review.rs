//! What the review pane and the file browser show.
