//! API keys. These views are stored as answers, so they hold no secret: the route
//! that made a secret adds it to the first answer alone.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
use uuid::Uuid;

use crate::domain::{ApiKey, Name, Role, Timestamp};

#[derive(Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct ApiKeyBody {
    pub name: Name,
    pub role: Role,
    #[serde(default)]
    pub require_signature: bool,
    /// Requests a second on each instance. No limit by default.
    #[schema(minimum = 1, maximum = 1_000_000)]
    pub rate: Option<i64>,
}

#[derive(Serialize, ToSchema)]
#[schema(as = ApiKey)]
pub struct ApiKeyView {
    id: Uuid,
    name: Name,
    role: Role,
    require_signature: bool,
    rate: Option<i64>,
    created_at: Timestamp,
    /// Shown once, when it is made or rotated, and not in a replay.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub key: Option<String>,
    /// Shown with `key`, if signatures are required.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub signing_secret: Option<String>,
}

impl From<&ApiKey> for ApiKeyView {
    fn from(key: &ApiKey) -> Self {
        Self {
            id: key.id,
            name: key.name.clone(),
            role: key.role,
            require_signature: key.signing_secret.is_some(),
            rate: key.rate,
            created_at: key.created_at,
            key: None,
            signing_secret: None,
        }
    }
}
