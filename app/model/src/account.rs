use serde::{Deserialize, Serialize};

use crate::{RoleId, Timestamp, TokenId, UserId};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct User {
    pub id: UserId,
    pub name: String,
    pub admin: bool,
}

/// A way of working that a user wrote. It never changes what is approved.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Role {
    pub id: RoleId,
    pub name: String,
    pub instructions: String,
}

/// A row of Settings → People.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Person {
    pub user: User,
    pub disabled: bool,
}

/// A link that an administrator has handed out. It works once, at `/join?token=…`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Invitation {
    pub id: TokenId,
    /// The user whose password it resets. Without one it adds a user.
    pub resets: Option<String>,
    pub admin: bool,
    pub issued_by: Option<String>,
    pub expires_at: Timestamp,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Member {
    pub id: UserId,
    pub name: String,
    pub owner: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ApiToken {
    pub id: TokenId,
    pub name: String,
    pub created_at: Timestamp,
}
