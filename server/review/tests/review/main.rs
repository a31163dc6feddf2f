mod changes;
mod files;
mod fixture;
mod noise;
mod remote;
mod repository;
mod rewind;
mod speed;

// Private modules that need no sandbox, compiled again so that they can take many cases.
#[path = "../../src/editing.rs"]
mod editing;
#[path = "../../src/sections.rs"]
mod sections;
