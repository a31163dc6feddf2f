//! Long lists, drawn a page at a time.

use std::{ops::Range, sync::Arc};

use leptos::prelude::*;

use super::{Button, Look, Show};
use crate::wording::{counted, tr};

const PAGE_ROWS: usize = 400;

type Row = Arc<dyn Fn(usize) -> AnyView + Send + Sync>;

pub fn paged(count: usize, row: impl Fn(usize) -> AnyView + Send + Sync + 'static) -> AnyView {
    page(0..count, Arc::new(row))
}

/// A button that gives way to the rows.
pub fn folded(
    label: Signal<String>,
    count: usize,
    row: impl Fn(usize) -> AnyView + Send + Sync + 'static,
) -> AnyView {
    behind_button(label, 0..count, Arc::new(row))
}

fn page(rows: Range<usize>, row: Row) -> AnyView {
    let end = rows.end.min(rows.start + PAGE_ROWS);
    let shown: Vec<_> = (rows.start..end).map(&*row).collect();
    let rest = behind_button(tr!(review.show_more), end..rows.end, row);
    (shown, rest).into_any()
}

fn behind_button(label: Signal<String>, rows: Range<usize>, row: Row) -> AnyView {
    if rows.is_empty() {
        return ().into_any();
    }
    let open = RwSignal::new(false);
    let label = counted(label, rows.len());
    let button = move || view! { <Button look=Look::Bare class="more-rows" label on_press=move || open.set(true) /> };
    view! { <Show when=open fallback=button>{page(rows.clone(), row.clone())}</Show> }.into_any()
}
