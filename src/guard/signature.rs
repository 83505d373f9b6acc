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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_documented_vector_holds_for_five_minutes_either_way() {
        let signature = "b028b815799020859e2d168d408754e7d93b1853c976680fb35c708bcad818e4";
        assert!(include_str!("../../docs/defences.md").contains(signature));
        let body = r#"{"user_id":"42","activity_id":"spring","coupon_id":"5-off"}"#;
        let parts = ["POST", "/v1/claims", "", "click-1", body].map(str::as_bytes);
        let passes = |skew: i64| {
            let now = Timestamp::from_micros((1_803_891_600 + skew) * 1_000_000);
            check_signature(&"cps_example".to_owned().into(), "1803891600", signature, &parts, now)
                .is_ok()
        };
        assert_eq!([-301, -300, 0, 300, 301].map(passes), [false, true, true, true, false]);
    }
}
