//! `junos_syslog`: listens for devices' syslog on UDP, and fires an event for each line that is wanted.

pub mod line;
mod selection;
#[cfg(test)]
mod tests;
mod throttle;

use std::net::{IpAddr, Ipv4Addr, SocketAddr};

use brine_value::{Error, Result, bail};
use tokio::net::UdpSocket;
use tokio::time::Instant;

use self::selection::Selection;
use self::throttle::{Drops, Throttle};
use crate::{Bus, Engine, Kind, Options, Permitted, Running};

pub const JUNOS_SYSLOG: Kind = Kind { name: "junos_syslog", read };

const MAX_DATAGRAM: usize = 8192;
/// Datagrams whose events are stored together.
const BATCH: usize = 256;

struct Listener {
    address: SocketAddr,
    selection: Selection,
    throttle: Throttle,
    drops: Drops,
}

fn read(options: &mut Options) -> Result<Box<dyn Engine>> {
    let address = match options.take::<String>("address")?.map(|text| text.parse().map_err(|_| text)) {
        None => IpAddr::from(Ipv4Addr::UNSPECIFIED),
        Some(Ok(address)) => address,
        Some(Err(text)) => bail!(Config, "The option 'address' must be an IP address, and not '{text}'"),
    };
    let Ok(port) = u16::try_from(options.take::<i64>("port")?.unwrap_or(516)) else {
        bail!(Config, "The option 'port' must be a port number");
    };
    Ok(Box::new(Listener {
        address: SocketAddr::new(address, port),
        selection: Selection::read(options)?,
        throttle: Throttle::read(options)?,
        drops: Drops::default(),
    }))
}

impl Engine for Listener {
    fn run<'a>(&'a mut self, bus: &'a Bus) -> Running<'a> {
        Box::pin(self.listen(bus))
    }
}

impl Listener {
    async fn listen(&mut self, bus: &Bus) -> Result<()> {
        let address = self.address;
        let failed = |cause| Error::io(format_args!("listen on {address}"), cause);
        let socket = UdpSocket::bind(address).await.map_err(failed)?;
        log::info!("Engine junos_syslog takes datagrams on {}", socket.local_addr().map_err(failed)?);
        let mut buffer = vec![0; MAX_DATAGRAM + 1];
        loop {
            let (size, sender) = tokio::select! {
                received = socket.recv_from(&mut buffer) => received.map_err(failed)?,
                () = self.drops.report_when_due() => continue,
            };
            let mut events = Vec::from_iter(self.hear(bus, &buffer[..size], sender));
            for _ in 1..BATCH {
                let Ok((size, sender)) = socket.try_recv_from(&mut buffer) else { break };
                events.extend(self.hear(bus, &buffer[..size], sender));
            }
            let count = events.len() as u64;
            if let Err(error) = bus.fire(events).await {
                log::debug!("Syslog events were not stored: {error}");
                self.drops.unstored += count;
            }
            // A flood that yields no events would otherwise keep the daemon's other work waiting.
            tokio::task::yield_now().await;
        }
    }

    fn hear(&mut self, bus: &Bus, datagram: &[u8], sender: SocketAddr) -> Option<Permitted> {
        let sender = sender.ip().to_canonical();
        let text = (datagram.len() <= MAX_DATAGRAM).then(|| line::decode(datagram));
        let Some(line) = text.as_deref().and_then(line::parse) else {
            self.drops.malformed += 1;
            return None;
        };
        let received = jiff::ZonedDateTime::now().strftime("%Y-%m-%d %H:%M:%S").to_string();
        let data = line.to_data(sender, &received);
        let tag = self.selection.tag(&data)?;
        if !self.throttle.admits(sender, Instant::now()) {
            self.drops.flooding += 1;
            return None;
        }
        bus.event(&tag, data).inspect_err(|_| self.drops.malformed += 1).ok()
    }
}
