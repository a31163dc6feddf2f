mod addresses;
mod echoes;
mod endpoints;
mod harness;
mod noise;
mod proxying;
mod routes;
mod tls;

// Private modules that need no endpoint, compiled again so that they can take many cases.
#[allow(dead_code, reason = "the tests use a part of it")]
#[path = "../../src/address.rs"]
mod address;
#[allow(dead_code, reason = "the tests use a part of it")]
#[path = "../../src/scrub.rs"]
mod scrub;
