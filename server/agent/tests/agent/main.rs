mod arguments;
mod chat;
mod commands;
mod context;
mod dialects;
mod driven;
mod failures;
mod files;
mod mcp;
mod model;
mod patterns;
#[path = "../../../../app/model/tests/shared/seeded.rs"]
mod seeded;
mod sessions;
mod streams;
mod subagents;
mod wire;

// Private modules that need no session, compiled again so that they can take many cases.
#[path = "../../src/tools/glob.rs"]
mod glob;
#[allow(dead_code, reason = "the tests use a part of it")]
#[path = "../../src/tools/replace.rs"]
mod replace;
#[allow(dead_code, reason = "the tests use a part of it")]
#[path = "../../src/text.rs"]
mod text;
