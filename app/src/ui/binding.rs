use leptos::prelude::*;

use super::Value;

/// What a control shows and changes: a signal, or one field of what a signal holds.
pub struct Binding<T: Value> {
    value: Signal<T>,
    set: Callback<T>,
}

impl<T: Value> Binding<T> {
    pub fn get(self) -> T {
        self.value.get()
    }

    pub fn set(self, new: T) {
        self.set.try_run(new);
    }
}

impl<T: Value> Clone for Binding<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T: Value> Copy for Binding<T> {}

impl<T: Value> From<RwSignal<T>> for Binding<T> {
    fn from(signal: RwSignal<T>) -> Self {
        Self {
            value: signal.into(),
            set: Callback::new(move |new| signal.set(new)),
        }
    }
}

/// Lets a form edit a value of the model as it is, with no signal for each of its fields.
pub fn bind<Of: Value, T: Value>(whole: RwSignal<Of>, field: fn(&mut Of) -> &mut T) -> Binding<T> {
    Binding {
        value: Memo::new(move |_| field(&mut whole.get()).clone()).into(),
        set: Callback::new(move |new| whole.update(|whole| *field(whole) = new)),
    }
}
