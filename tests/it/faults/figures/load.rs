//! Closed-loop load of first claims over bare sockets, cheap enough to share the machine.

use std::net::SocketAddr;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, Instant};

use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;
use tokio::task::JoinSet;
use tokio_util::sync::CancellationToken;

use crate::support::ADMIN_KEY;

pub struct Load {
    connections: JoinSet<Vec<Sample>>,
    stop: CancellationToken,
}

#[derive(Clone, Copy)]
pub struct Sample {
    pub sent: Instant,
    pub ended: Instant,
    pub status: u16,
}

impl Load {
    /// Each connection claims `five` of `activity`, and waits `back_off` after any other answer
    /// than 201.
    pub fn start(
        address: SocketAddr,
        activity: &str,
        connections: usize,
        back_off: Duration,
    ) -> Self {
        let (stop, activity) = (CancellationToken::new(), Arc::from(activity));
        let connect = |_| claim_until(stop.clone(), address, Arc::clone(&activity), back_off);
        Self { connections: (0..connections).map(connect).collect(), stop }
    }

    pub async fn finish(self) -> Vec<Sample> {
        self.stop.cancel();
        self.connections.join_all().await.concat()
    }
}

async fn claim_until(
    stop: CancellationToken,
    address: SocketAddr,
    activity: Arc<str>,
    back_off: Duration,
) -> Vec<Sample> {
    static USERS: AtomicU64 = AtomicU64::new(0);
    let mut connection = TcpStream::connect(address).await.unwrap();
    connection.set_nodelay(true).unwrap();
    let (mut samples, mut answer) = (Vec::new(), Vec::with_capacity(2048));
    while !stop.is_cancelled() {
        let user = USERS.fetch_add(1, Ordering::Relaxed);
        let body =
            format!(r#"{{"user_id":"{user}","activity_id":"{activity}","coupon_id":"five"}}"#);
        let request = format!(
            "POST /v1/claims HTTP/1.1\r\nhost: shop\r\nauthorization: Bearer {ADMIN_KEY}\r\n\
             idempotency-key: {user}\r\ncontent-type: application/json\r\ncontent-length: {}\r\n\r\n{body}",
            body.len()
        );
        let sent = Instant::now();
        connection.write_all(request.as_bytes()).await.unwrap();
        answer.clear();
        // An answer is small, and written in one piece.
        while !answer.ends_with(b"}") {
            assert!(
                connection.read_buf(&mut answer).await.unwrap() > 0,
                "the connection was closed"
            );
        }
        let status = str::from_utf8(&answer[9..12]).unwrap().parse().unwrap();
        samples.push(Sample { sent, ended: Instant::now(), status });
        if status != 201 && !back_off.is_zero() {
            tokio::time::sleep(back_off).await;
        }
    }
    samples
}
