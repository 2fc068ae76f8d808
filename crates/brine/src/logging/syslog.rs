//! A `log_file` that is a syslog: `file:///dev/log`, `udp://host:514` or `tcp://host:514`, each with an
//! optional `/LOG_FACILITY`.

use std::io::{self, Write};
use std::net::{Ipv4Addr, Ipv6Addr, SocketAddr, TcpStream, ToSocketAddrs, UdpSocket};
use std::path::Path;
use std::time::{Duration, Instant};

use brine_returners::syslog::{Sender, TIME_LIMIT, connect_local, datagram, facility};
use brine_value::{Result, bail};
use log::Level;
use parking_lot::Mutex;

const DEFAULT_PORT: u16 = 514;
/// A syslog that is down or stuck is left alone for this long, so that it does not hold up the work.
const PAUSE: Duration = Duration::from_secs(10);

pub struct Syslog {
    transport: Transport,
    /// A socket's path, or a host and port.
    address: String,
    facility: usize,
    state: Mutex<State>,
}

#[derive(Clone, Copy, PartialEq)]
enum Transport {
    Unix,
    Udp,
    Tcp,
}

#[derive(Default)]
struct State {
    sender: Option<Sender>,
    failed_at: Option<Instant>,
}

impl Syslog {
    /// `None` for an ordinary file.
    pub fn parse(place: &Path) -> Result<Option<Self>> {
        let (transport, rest) = match place.to_str().and_then(|place| place.split_once("://")) {
            Some(("file", rest)) => (Transport::Unix, rest),
            Some(("udp", rest)) => (Transport::Udp, rest),
            Some(("tcp", rest)) => (Transport::Tcp, rest),
            _ => return Ok(None),
        };
        let rest = rest.trim_end_matches('/');
        let (address, name) =
            match rest.rsplit_once('/').map(|(address, last)| (address, last.to_uppercase())) {
                Some((address, name)) if name.starts_with("LOG_") || transport != Transport::Unix => {
                    (address, name)
                }
                _ => (rest, "LOG_USER".into()),
            };
        let Some(facility) = facility(&name) else {
            bail!(Config, "The syslog facility '{name}' is not known");
        };
        let lacks_port = transport != Transport::Unix && (address.ends_with(']') || !address.contains(':'));
        let address = if lacks_port { format!("{address}:{DEFAULT_PORT}") } else { address.into() };
        Ok(Some(Self { transport, address, facility, state: Mutex::default() }))
    }

    pub fn send(&self, level: Level, line: &str) {
        let severity = match level {
            Level::Error => 3,
            Level::Warn => 4,
            Level::Info => 6,
            Level::Debug | Level::Trace => 7,
        };
        let message = format!("<{}>{line}\0", self.facility * 8 + severity);
        let mut state = self.state.lock();
        let is_paused = state.failed_at.is_some_and(|time| time.elapsed() < PAUSE);
        // A syslog that has restarted needs a new connection.
        if is_paused || state.sender.as_mut().is_some_and(|send| send(message.as_bytes()).is_ok()) {
            return;
        }
        *state = match self.connect().and_then(|mut send| send(message.as_bytes()).map(|()| send)) {
            Ok(send) => State { sender: Some(send), failed_at: None },
            Err(cause) => {
                crate::cli::complain(format_args!("Cannot write to the syslog at {}: {cause}", self.address));
                State { sender: None, failed_at: Some(Instant::now()) }
            }
        };
    }

    fn connect(&self) -> io::Result<Sender> {
        match self.transport {
            Transport::Unix => connect_local(&self.address),
            Transport::Udp => self.on_any_address(|address| {
                let any = if address.is_ipv4() {
                    Ipv4Addr::UNSPECIFIED.into()
                } else {
                    Ipv6Addr::UNSPECIFIED.into()
                };
                let socket = UdpSocket::bind(SocketAddr::new(any, 0))?;
                socket.connect(address)?;
                Ok(Box::new(move |bytes: &[u8]| socket.send(datagram(bytes)).map(drop)))
            }),
            Transport::Tcp => self.on_any_address(|address| {
                let mut stream = TcpStream::connect_timeout(&address, TIME_LIMIT)?;
                stream.set_write_timeout(Some(TIME_LIMIT))?;
                Ok(Box::new(move |bytes: &[u8]| stream.write_all(bytes)))
            }),
        }
    }

    fn on_any_address(&self, connect: impl Fn(SocketAddr) -> io::Result<Sender>) -> io::Result<Sender> {
        let none = Err(io::ErrorKind::AddrNotAvailable.into());
        self.address.to_socket_addrs()?.fold(none, |so_far, address| so_far.or_else(|_| connect(address)))
    }
}
