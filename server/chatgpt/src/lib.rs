//! ChatGPT sign-in by device code, as Codex does it.
//!
//! The flow is not RFC 8628: two JSON calls yield an authorization code with a PKCE verifier, and
//! only its exchange is standard OAuth. The crate stores nothing. Refresh tokens are single-use,
//! so the caller must refresh one at a time and store the result before using it.

mod failure;
mod issuer;
mod placeholder;
mod reply;
mod tokens;

pub use crate::failure::Failure;
pub use crate::issuer::{DeviceCode, Issuer};
pub use crate::placeholder::{PlaceholderLogin, placeholder_login};
pub use crate::tokens::Tokens;

/// Codex's public OAuth client.
const CLIENT_ID: &str = "app_EMoamEEZ73f0CkXaXp7hrann";
