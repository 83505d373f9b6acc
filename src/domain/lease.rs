//! One instance's right, for a while, to do a background job.

use uuid::Uuid;

use super::Timestamp;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Lease {
    pub job: Uuid,
    pub holder: Uuid,
    pub expires_at: Timestamp,
}
