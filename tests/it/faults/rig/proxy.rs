//! A loopback TCP proxy that can stall, change its target, and catch a COMMIT in flight.

use std::net::SocketAddr;
use std::sync::Arc;

use parking_lot::Mutex;
use tokio::io::{self, AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::{oneshot, watch};
use tokio_util::task::AbortOnDropHandle;

use crate::support::{Backend, Database};

pub struct Proxy {
    address: SocketAddr,
    controls: Arc<Controls>,
    _listener: AbortOnDropHandle<()>,
}

struct Controls {
    target: Mutex<SocketAddr>,
    stalled: watch::Sender<bool>,
    trap: Mutex<Option<Trap>>,
}

struct Trap {
    marker: String,
    catcher: oneshot::Sender<HeldCommit>,
}

/// A connection taken out of the proxy with its COMMIT unsent. Dropping it cuts both ends.
pub struct HeldCommit {
    client: TcpStream,
    server: TcpStream,
    commit: Vec<u8>,
}

impl Proxy {
    pub async fn to(target: SocketAddr) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let address = listener.local_addr().unwrap();
        let controls = Arc::new(Controls {
            target: Mutex::new(target),
            stalled: watch::Sender::new(false),
            trap: Mutex::new(None),
        });
        let shared = Arc::clone(&controls);
        let accepting = tokio::spawn(async move {
            while let Ok((client, _)) = listener.accept().await {
                tokio::spawn(relay(client, Arc::clone(&shared)));
            }
        });
        Self { address, controls, _listener: AbortOnDropHandle::new(accepting) }
    }

    pub fn address(&self) -> SocketAddr {
        self.address
    }

    /// The way to `database` through this proxy, without the TLS that MySQL would offer.
    pub fn url_of(&self, database: &Database) -> String {
        let url = database.url_via(self.address);
        match database.backend() {
            Backend::MySql => url + "?ssl-mode=disabled",
            _ => url,
        }
    }

    /// Sends new connections elsewhere.
    pub fn retarget(&self, target: SocketAddr) {
        *self.controls.target.lock() = target;
    }

    /// While stalled, connections stay open and nothing moves; it all arrives afterwards.
    pub fn stall(&self, stalled: bool) {
        self.controls.stalled.send_replace(stalled);
    }

    /// Catches the COMMIT of the next transaction that mentions `marker`.
    pub fn catch_commit(&self, marker: &str) -> oneshot::Receiver<HeldCommit> {
        let (catcher, caught) = oneshot::channel();
        *self.controls.trap.lock() = Some(Trap { marker: marker.to_owned(), catcher });
        caught
    }
}

impl HeldCommit {
    pub async fn cut_off_the_client(&mut self) {
        self.client.shutdown().await.unwrap();
    }

    /// Gives the server the COMMIT, and keeps its reply from the client.
    pub async fn deliver(&mut self) {
        // The server may have given up on the transaction. Callers ask it what is stored.
        let _ = self.server.write_all(&self.commit).await;
        let _ = self.server.read(&mut [0; 256]).await;
    }

    pub async fn wait_for_the_server_to_give_up(&mut self) {
        let _ = self.server.read_to_end(&mut Vec::new()).await;
    }
}

async fn relay(mut client: TcpStream, controls: Arc<Controls>) -> io::Result<()> {
    let target = *controls.target.lock();
    let mut server = TcpStream::connect(target).await?;
    client.set_nodelay(true)?;
    server.set_nodelay(true)?;
    let mut stalled = controls.stalled.subscribe();
    let (mut request, mut reply) = (vec![0; 1 << 16], vec![0; 1 << 16]);
    let mut marked = false;
    loop {
        let (length, is_request) = tokio::select! {
            read = client.read(&mut request) => (read?, true),
            read = server.read(&mut reply) => (read?, false),
        };
        let _ = stalled.wait_for(|stalled| !stalled).await;
        if length == 0 {
            return Ok(());
        } else if !is_request {
            client.write_all(&reply[..length]).await?;
        } else if let Some(trap) = controls.spring(&request[..length], &mut marked) {
            let commit = request[..length].to_vec();
            let _ = trap.catcher.send(HeldCommit { client, server, commit });
            return Ok(());
        } else {
            server.write_all(&request[..length]).await?;
        }
    }
}

impl Controls {
    /// Both wire protocols carry statements and text parameters as they are, and a statement as
    /// short as COMMIT comes in one piece, at its end.
    fn spring(&self, request: &[u8], marked: &mut bool) -> Option<Trap> {
        let mut trap = self.trap.lock();
        let request = String::from_utf8_lossy(trap.as_ref().and(Some(request))?);
        *marked |= request.contains(&trap.as_ref()?.marker);
        let statement = request.trim_end_matches('\0').trim_end_matches(" AND CHAIN");
        if statement.ends_with("ROLLBACK") {
            *marked = false;
        }
        trap.take_if(|_| *marked && statement.ends_with("COMMIT"))
    }
}
