//! A TCP proxy that adds 1 ms to each round trip, as the network between two zones does. It uses
//! threads, because Tokio's timers would round 1 ms up to nearly 2.

use std::io::{self, Read, Write};
use std::net::{Shutdown, SocketAddr, TcpListener, TcpStream};
use std::sync::mpsc;
use std::thread::{scope, sleep, spawn};
use std::time::{Duration, Instant};

const DELAY: Duration = Duration::from_millis(1);

pub fn serve(listen: SocketAddr, to: SocketAddr) -> io::Result<()> {
    let listener = TcpListener::bind(listen)?;
    println!("{}", super::READY);
    loop {
        let (client, server) = (listener.accept()?.0, TcpStream::connect(to)?);
        client.set_nodelay(true)?;
        server.set_nodelay(true)?;
        spawn(move || relay(&client, &server));
    }
}

/// Reading goes on while earlier bytes wait, so that pipelined commands are each delayed once.
fn relay(mut client: &TcpStream, mut server: &TcpStream) {
    let (sender, in_transit) = mpsc::channel::<(Instant, Vec<u8>)>();
    scope(|threads| {
        threads.spawn(move || {
            let mut buffer = vec![0; 1 << 16];
            while let Ok(length @ 1..) = client.read(&mut buffer) {
                sender.send((Instant::now() + DELAY, buffer[..length].to_vec())).ok();
            }
        });
        threads.spawn(move || {
            for (due, bytes) in in_transit {
                sleep(due.saturating_duration_since(Instant::now()));
                server.write_all(&bytes).ok();
            }
            server.shutdown(Shutdown::Both).ok();
        });
        // However the server's side ends, the client learns of it as a closed connection.
        io::copy(&mut server, &mut client).ok();
        client.shutdown(Shutdown::Both).ok();
    });
}
