use serde::{Deserialize, Serialize};
use strum::{IntoStaticStr, VariantNames};

use crate::Timestamp;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct AuditRecord {
    pub at: Timestamp,
    /// Names as they were at the time. No user means that Berth decided.
    pub user: Option<String>,
    pub bot: Option<String>,
    /// Stored records and the API know it as `deed`.
    #[serde(rename = "deed")]
    pub action: AuditAction,
    /// The address, agent, command or host concerned. Never a secret.
    pub subject: String,
}

#[derive(
    Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, IntoStaticStr, VariantNames,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum AuditAction {
    SignedIn,
    SignInFailed,
    SignedOut,
    PasswordChanged,
    UserJoined,
    UserDisabled,
    UserEnabled,
    LinkIssued,
    MemberAdded,
    MemberRemoved,
    TokenCreated,
    TokenRevoked,
    CredentialSaved,
    CredentialRemoved,
    Approved,
    Denied,
    Pushed,
    NetworkChanged,
    HostAllowed,
    HostRefused,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum AuditArea {
    SignIns,
    Credentials,
    Approvals,
    Network,
}

impl AuditAction {
    pub fn area(self) -> AuditArea {
        use AuditAction::*;
        match self {
            SignedIn | SignInFailed | SignedOut | UserJoined | UserDisabled | UserEnabled
            | LinkIssued | MemberAdded | MemberRemoved => AuditArea::SignIns,
            PasswordChanged | TokenCreated | TokenRevoked | CredentialSaved | CredentialRemoved => {
                AuditArea::Credentials
            }
            Approved | Denied | Pushed => AuditArea::Approvals,
            NetworkChanged | HostAllowed | HostRefused => AuditArea::Network,
        }
    }
}
