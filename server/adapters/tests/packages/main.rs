//! The store with the real npm, against a scripted registry on loopback.

mod installs;
mod lookups;
mod pruning;
mod registry;
