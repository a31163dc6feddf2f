use async_trait::async_trait;

/// Decides which hosts an endpoint reaches besides its routes.
#[async_trait]
pub trait Policy: Send + Sync {
    /// `host` is in lower case without a trailing dot; an address is written as in a URL.
    /// The call may wait for a person. It is dropped if the client leaves.
    async fn admit(&self, host: &str, port: u16) -> Admission;

    /// A host that was admitted has answered.
    async fn reached(&self, _host: &str, _port: u16) {}
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Admission {
    Refused,
    /// Only the host's public addresses.
    Public,
    /// Any of its addresses: an administrator listed it.
    Private,
}
