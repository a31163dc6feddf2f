use berth_model::review::FilePath;
use leptos::prelude::*;

/// A tree beside what is chosen in it, or above that where there is little room.
#[component]
pub fn TreeAndContent(label: Signal<String>, tree: AnyView, children: Children) -> impl IntoView {
    view! {
        <div class="tree-and-content">
            <nav class="tree" aria-label=label>{tree}</nav>
            <div class="tree-content">{children()}</div>
        </div>
    }
}

#[component]
pub fn TreeRow(
    path: FilePath,
    /// `None` for a file.
    #[prop(optional, into)]
    expanded: Signal<Option<bool>>,
    #[prop(optional, into)] current: Signal<bool>,
    #[prop(into)] on_press: Callback<()>,
    children: Children,
) -> impl IntoView {
    view! {
        <button
            type="button"
            class="tree-row"
            title=path.label().into_owned()
            aria-expanded=move || expanded.get().map(|expanded| expanded.to_string())
            aria-current=move || current.get().then_some("true")
            on:click=move |_| on_press.run(())
        >
            {children()}
        </button>
    }
}
