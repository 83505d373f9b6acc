//! Where a webhook may be sent: to the public internet, and to the networks that the operator allows.

use std::{
    net::{IpAddr, Ipv4Addr, SocketAddr},
    sync::{Arc, LazyLock},
};

use ipnet::IpNet;
use reqwest::dns::{Addrs, Name, Resolve, Resolving};
use url::{Host, Url};

/// The special-purpose ranges of IPv4, and those that lie within IPv6's global 2000::/3.
static NOT_PUBLIC: LazyLock<Vec<IpNet>> = LazyLock::new(|| {
    let ranges = [
        "0.0.0.0/8",        // this host
        "10.0.0.0/8",       // private
        "100.64.0.0/10",    // carrier-grade NAT
        "127.0.0.0/8",      // loopback
        "168.63.129.16/32", // Azure's platform services
        "169.254.0.0/16",   // link-local
        "172.16.0.0/12",    // private
        "192.0.0.0/24",     // protocol assignments
        "192.0.2.0/24",     // documentation
        "192.88.99.0/24",   // 6to4 relays
        "192.168.0.0/16",   // private
        "198.18.0.0/15",    // benchmarking
        "198.51.100.0/24",  // documentation
        "203.0.113.0/24",   // documentation
        "224.0.0.0/3",      // multicast, reserved and broadcast
        "2001::/23",        // protocol assignments, Teredo among them
        "2001:db8::/32",    // documentation
        "2002::/16",        // 6to4
        "3fff::/20",        // documentation
    ];
    ranges.iter().map(|range| range.parse().expect("these are networks")).collect()
});

#[derive(Debug, thiserror::Error)]
#[error("{0} is not a public address, and COUPONCE_WEBHOOK_ALLOW does not cover it")]
pub struct Refused(IpAddr);

/// As an HTTP client's resolver it hands out only permitted addresses, so what was checked is what
/// is dialled. A client asks no resolver about an IP literal: see [`Self::check_literal`].
#[derive(Clone)]
pub struct Destinations {
    allowed: Arc<[IpNet]>,
}

impl Destinations {
    pub fn allowing(networks: impl IntoIterator<Item = IpNet>) -> Self {
        Self { allowed: networks.into_iter().collect() }
    }

    fn check(&self, address: IpAddr) -> Result<(), Refused> {
        let address = unwrapped(address);
        let within = |networks: &[IpNet]| networks.iter().any(|network| network.contains(&address));
        let global = match address {
            IpAddr::V4(_) => true,
            IpAddr::V6(address) => address.segments()[0] >> 13 == 1,
        };
        if (global && !within(&NOT_PUBLIC)) || within(&self.allowed) {
            return Ok(());
        }
        Err(Refused(address))
    }

    /// Checks the host of `url` if that is an address.
    pub fn check_literal(&self, url: &Url) -> Result<(), Refused> {
        match url.host() {
            Some(Host::Ipv4(address)) => self.check(address.into()),
            Some(Host::Ipv6(address)) => self.check(address.into()),
            Some(Host::Domain(_)) | None => Ok(()),
        }
    }

    /// Early notice of a URL that is sure to be refused. A name that does not resolve yet passes,
    /// since every connection is checked again.
    pub async fn check_ahead(&self, url: &Url) -> Result<(), Refused> {
        let Some(name) = url.domain() else {
            return self.check_literal(url);
        };
        let lookup = tokio::net::lookup_host((name, 0));
        match tokio::time::timeout(std::time::Duration::from_secs(2), lookup).await {
            Ok(Ok(found)) => self.permitted(found).map(drop),
            _ => Ok(()),
        }
    }

    /// Those of a name's addresses that may be dialled, or why none may.
    fn permitted(
        &self,
        addresses: impl IntoIterator<Item = SocketAddr>,
    ) -> Result<Vec<SocketAddr>, Refused> {
        let (permitted, refused): (Vec<_>, Vec<_>) =
            addresses.into_iter().partition(|address| self.check(address.ip()).is_ok());
        match refused.first() {
            Some(address) if permitted.is_empty() => Err(Refused(address.ip())),
            _ => Ok(permitted),
        }
    }
}

impl Resolve for Destinations {
    fn resolve(&self, name: Name) -> Resolving {
        let destinations = self.clone();
        Box::pin(async move {
            let found = tokio::net::lookup_host((name.as_str(), 0)).await?;
            Ok(Box::new(destinations.permitted(found)?.into_iter()) as Addrs)
        })
    }
}

/// The IPv4 address that an IPv4-mapped or NAT64 address leads to, or else the address itself.
fn unwrapped(address: IpAddr) -> IpAddr {
    match address {
        IpAddr::V6(address) if address.segments()[..6] == [0x64, 0xff9b, 0, 0, 0, 0] => {
            let [.., a, b, c, d] = address.octets();
            Ipv4Addr::new(a, b, c, d).into()
        }
        _ => address.to_canonical(),
    }
}

#[cfg(test)]
mod tests {
    //! These only compute: nothing is resolved or dialled.

    use super::*;

    fn allowing(networks: &[&str]) -> Destinations {
        Destinations::allowing(networks.iter().map(|network| network.parse().unwrap()))
    }

    fn permits(destinations: &Destinations, host: &str) -> bool {
        destinations.check_literal(&format!("http://{host}/").parse().unwrap()).is_ok()
    }

    #[test]
    fn only_public_addresses_pass_by_default() {
        let refused = "0.0.0.0 10.1.2.3 100.64.0.1 127.0.0.1 127.255.0.9 169.254.1.1 172.16.0.1 \
            172.31.255.255 192.0.0.8 192.168.1.1 198.19.0.1 224.0.0.1 255.255.255.255 [::] [::1] \
            [fe80::1] [fec0::1] [fc00::1] [fd12::1] [ff02::1] [2001::1] [2001:db8::1] [64:ff9b:1::1]";
        for host in refused.split(' ') {
            assert!(!permits(&allowing(&[]), host), "{host}");
        }
        for host in "11.0.0.1 100.128.0.1 172.15.0.1 172.32.0.1 [2a00::1] [::ffff:11.0.0.1] [64:ff9b::b00:1]".split(' ') {
            assert!(permits(&allowing(&[]), host), "{host}");
        }
    }

    #[test]
    fn another_spelling_of_an_address_is_that_address() {
        let spellings = "2130706433 0x7f.1 0177.0.0.1 127.1 127.0.0.1. [::ffff:127.0.0.1] \
            [::ffff:7f00:1] [64:ff9b::7f00:1] name:word@127.0.0.1";
        for host in spellings.split(' ') {
            assert!(!permits(&allowing(&[]), host), "{host}");
            assert!(permits(&allowing(&["127.0.0.1/32"]), host), "{host}");
        }
        for tunnelled in ["[::127.0.0.1]", "[2002:7f00:1::]"] {
            assert!(!permits(&allowing(&[]), tunnelled), "{tunnelled}");
        }
    }

    #[test]
    fn an_allowed_network_opens_nothing_else() {
        let destinations = allowing(&["10.1.0.0/16", "fd12::/16"]);
        let hosts = ["10.1.2.3", "[fd12::1]", "10.2.0.1", "[fd13::1]", "127.0.0.1"];
        assert_eq!(
            hosts.map(|host| permits(&destinations, host)),
            [true, true, false, false, false]
        );
    }

    #[test]
    fn a_name_keeps_only_its_permitted_addresses() {
        let [private, public] = ["10.0.0.1:0", "11.0.0.1:0"].map(|text| text.parse().unwrap());
        assert_eq!(allowing(&[]).permitted([private, public]).unwrap(), [public]);
        assert!(allowing(&[]).permitted([private]).is_err());
    }
}
