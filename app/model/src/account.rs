use serde::{Deserialize, Serialize};

use crate::{RoleId, UserId};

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
