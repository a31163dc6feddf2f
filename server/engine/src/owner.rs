//! Declares an owner: a part of the engine with private fields and its own tables.

/// `new` takes what the owner `needs`, in that order. What it `keeps` starts as its default.
macro_rules! owner {
    (
        $(#[$doc:meta])* $name:ident
        needs { $($need:ident: $needed:ty),* $(,)? }
        $(keeps { $($(#[$field_doc:meta])* $field:ident: $kept:ty),* $(,)? })?
    ) => {
        $(#[$doc])*
        pub struct $name {
            $($need: $needed,)*
            $($($(#[$field_doc])* $field: $kept,)*)?
        }

        impl $name {
            #[allow(clippy::too_many_arguments)]
            pub fn new($($need: &$needed),*) -> std::sync::Arc<Self> {
                std::sync::Arc::new(Self {
                    $($need: $need.clone(),)*
                    $($($field: Default::default(),)*)?
                })
            }
        }
    };
}
