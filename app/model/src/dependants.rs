use serde::{Deserialize, Serialize};

use crate::{ModelId, RoleId};

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Dependency {
    Role(RoleId),
    Model(ModelId),
}

/// What uses a role or a model. Other people's are only counted.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Dependants {
    pub schedules: Vec<String>,
    pub chats: Vec<String>,
    pub others_schedules: usize,
    pub others_chats: usize,
}
