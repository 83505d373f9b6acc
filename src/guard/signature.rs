//! Signed requests.

use std::time::Duration;

use hmac::Mac;

use crate::domain::{Problem, Reason, Secret, Timestamp};

const WINDOW: Duration = Duration::from_mins(5);

/// Checks `signature` over the timestamp and `parts`, joined by line feeds, and returns its bytes.
pub fn check_signature(
    secret: &Secret,
    timestamp: &str,
    signature: &str,
    parts: &[&[u8]],
    now: Timestamp,
) -> Result<Vec<u8>, Problem> {
    let refuse = |why| Reason::SignatureInvalid.because(why);
    let (Ok(seconds), Ok(signature)) = (timestamp.parse::<i64>(), hex::decode(signature)) else {
        return Err(refuse("This API key needs X-Timestamp (Unix seconds) and X-Signature (hex)."));
    };
    let signed_at = Timestamp::from_micros(seconds.saturating_mul(1_000_000));
    if now.since(signed_at).max(signed_at.since(now)) > WINDOW {
        return Err(refuse(
            "X-Timestamp is more than 5 minutes from the service's clock. Sign the request again.",
        ));
    }
    let mut mac = super::hmac(secret).chain_update(timestamp);
    for part in parts {
        mac.update(b"\n");
        mac.update(part);
    }
    mac.verify_slice(&signature).map_err(|_| Reason::SignatureInvalid)?;
    Ok(signature)
}
