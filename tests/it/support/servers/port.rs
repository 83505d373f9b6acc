//! Loopback ports that stay ours while the server on them is down.

use std::net::{Ipv4Addr, SocketAddr, TcpListener, UdpSocket};

/// A reserved TCP port.
///
/// It lies below the range that the kernel gives to outgoing connections, and holding the UDP
/// port of the same number keeps other tests, in any process, from choosing it.
pub struct Port(UdpSocket);

impl Port {
    pub fn reserve() -> Self {
        (0..1000)
            .find_map(|_| {
                let address = (Ipv4Addr::LOCALHOST, rand::random_range(12_000..32_000));
                let reservation = UdpSocket::bind(address).ok()?;
                TcpListener::bind(address).ok()?;
                Some(Self(reservation))
            })
            .expect("find a free loopback port")
    }

    pub fn address(&self) -> SocketAddr {
        self.0.local_addr().unwrap()
    }

    pub fn number(&self) -> u16 {
        self.address().port()
    }
}
