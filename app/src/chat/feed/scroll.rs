//! Keeps the feed at its end while it grows, unless the reader has gone elsewhere.

use leptos::{ev, html::Div, prelude::*};
use wasm_bindgen::{JsCast, closure::Closure};
use web_sys::{Element, ResizeObserver};

use crate::ui::effect;

/// Scrolling down to within this many pixels of the end resumes following.
const NEAR_END: i32 = 32;
/// Zoom makes scroll positions fractional.
const AT_END: i32 = 2;

#[derive(Clone, Copy, Default)]
pub struct Scroll {
    pub viewport: NodeRef<Div>,
    pub content: NodeRef<Div>,
    pub following: RwSignal<bool>,
    last_top: StoredValue<i32>,
    /// The reader may be selecting text, which must not move.
    pressed: StoredValue<bool>,
    /// The distance from the end that the next change in size has to keep.
    kept: StoredValue<Option<i32>>,
}

impl Scroll {
    pub fn new() -> Self {
        let scroll = Self::default();
        scroll.following.set(true);
        effect(move || {
            if let (Some(viewport), Some(content)) = (scroll.viewport.get(), scroll.content.get()) {
                scroll.take_over(&viewport, &content);
            }
        });
        scroll
    }

    /// Until now a reversed column has held the server's page at its end, with no script.
    fn take_over(self, viewport: &Element, content: &Element) {
        let from_end = -viewport.scroll_top();
        _ = viewport.class_list().add_1("driven");
        viewport.set_scroll_top(viewport.scroll_height() - viewport.client_height() - from_end);
        self.last_top.set_value(viewport.scroll_top());
        self.follow(from_end <= NEAR_END);

        // An observer runs once a frame, after layout, so no chunk pays for measuring.
        let resized = Closure::<dyn Fn()>::new(move || self.resized());
        let Ok(observer) = ResizeObserver::new(resized.as_ref().unchecked_ref()) else {
            return;
        };
        observer.observe(viewport);
        observer.observe(content);
        let observing = StoredValue::new_local((observer, resized));
        let releases = [
            window_event_listener(ev::mouseup, move |_| self.pressed.set_value(false)),
            window_event_listener(ev::dragend, move |_| self.pressed.set_value(false)),
        ];
        on_cleanup(move || {
            observing.try_with_value(|(observer, _)| observer.disconnect());
            releases.into_iter().for_each(WindowListenerHandle::remove);
        });
    }

    pub fn press(self, event: ev::MouseEvent) {
        self.pressed.set_value(event.button() == 0);
    }

    pub fn scrolled(self) {
        let Some(viewport) = self.viewport.try_get_untracked().flatten() else {
            return;
        };
        let top = viewport.scroll_top();
        let last_top = self.last_top.get_value();
        self.last_top.set_value(top);
        match distance_from_end(&viewport) {
            ..=AT_END => self.follow(true),
            _ if top < last_top => self.follow(false),
            ..=NEAR_END if top > last_top => self.follow(true),
            _ => {}
        }
    }

    pub fn go_to_end(self) {
        self.follow(true);
        self.pressed.set_value(false);
        self.resized();
    }

    /// Lets a row that the reader opens grow downwards from where it is.
    pub fn hold(self) {
        self.follow(false);
    }

    /// Brings what is at `top` in the window into the upper part of the feed.
    pub fn reveal(self, top: f64) {
        if let Some(viewport) = self.viewport.try_get_untracked().flatten() {
            let below = (top - viewport.get_bounding_client_rect().top()) as i32;
            viewport.set_scroll_top(viewport.scroll_top() + below - viewport.client_height() / 3);
            self.last_top.set_value(viewport.scroll_top());
            self.follow(distance_from_end(&viewport) <= AT_END);
        }
    }

    /// Call before rows are added above.
    pub fn keep_position(self) {
        if let Some(viewport) = self.viewport.get_untracked() {
            self.kept.set_value(Some(distance_from_end(&viewport)));
        }
    }

    fn resized(self) {
        let Some(viewport) = self.viewport.try_get_untracked().flatten() else {
            return;
        };
        let end = viewport.scroll_height() - viewport.client_height();
        match self.kept.write_value().take() {
            Some(distance) => viewport.set_scroll_top(end - distance),
            None if self.following.get_untracked() && !self.pressed.get_value() => {
                viewport.set_scroll_top(end);
            }
            None => {}
        }
        self.last_top.set_value(viewport.scroll_top());
        let distance = distance_from_end(&viewport);
        if distance <= AT_END || distance > NEAR_END {
            self.follow(distance <= AT_END);
        }
    }

    fn follow(self, follow: bool) {
        if self.following.get_untracked() != follow {
            self.following.set(follow);
        }
    }
}

fn distance_from_end(viewport: &Element) -> i32 {
    viewport.scroll_height() - viewport.client_height() - viewport.scroll_top()
}
