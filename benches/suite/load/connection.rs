//! One keep-alive HTTP/1.1 connection, for answers that state their length.

use std::net::SocketAddr;
use std::ops::Range;

use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;

pub struct Connection {
    socket: TcpStream,
    received: Vec<u8>,
}

impl Connection {
    pub async fn open(address: SocketAddr) -> Self {
        let socket = TcpStream::connect(address).await.expect("connect");
        socket.set_nodelay(true).unwrap();
        Self { socket, received: Vec::with_capacity(4096) }
    }

    /// Returns the answer's status and body.
    pub async fn exchange(&mut self, request: &[u8]) -> (u16, &[u8]) {
        self.socket.write_all(request).await.expect("send");
        self.received.clear();
        loop {
            let read = self.socket.read_buf(&mut self.received).await;
            assert!(read.expect("receive") > 0, "the server hung up");
            match head(&self.received) {
                Some((status, body)) if body.end <= self.received.len() => {
                    return (status, &self.received[body]);
                }
                _ => {}
            }
        }
    }
}

/// The status and the place of the body, once the whole head is there.
fn head(received: &[u8]) -> Option<(u16, Range<usize>)> {
    let mut headers = [httparse::EMPTY_HEADER; 24];
    let mut answer = httparse::Response::new(&mut headers);
    let httparse::Status::Complete(start) = answer.parse(received).expect("HTTP") else {
        return None;
    };
    let length = answer.headers.iter().find(|h| h.name == "content-length");
    let length = str::from_utf8(length.expect("a Content-Length").value).unwrap();
    Some((answer.code?, start..start + length.parse::<usize>().unwrap()))
}
