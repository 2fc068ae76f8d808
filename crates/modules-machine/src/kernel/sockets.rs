//! The tables of Internet sockets under `/proc/net`.

use std::net::{IpAddr, SocketAddr};

pub const ESTABLISHED: u8 = 1;

pub struct Socket {
    pub local: SocketAddr,
    pub remote: SocketAddr,
    pub state: u8,
    pub inode: u64,
}

/// `table` is `tcp`, `tcp6`, `udp` or `udp6`. A kernel without IPv6 has no such tables, and no such sockets.
pub fn all(table: &str) -> Vec<Socket> {
    parse(&super::read(format!("/proc/net/{table}")).unwrap_or_default())
}

pub fn established() -> impl Iterator<Item = Socket> {
    ["tcp", "tcp6"].into_iter().flat_map(all).filter(|socket| socket.state == ESTABLISHED)
}

pub fn parse(table: &str) -> Vec<Socket> {
    let socket = |line: &str| {
        let [_, local, remote, state, _, _, _, _, _, inode, ..] =
            line.split_whitespace().collect::<Vec<_>>()[..]
        else {
            return None;
        };
        let state = u8::from_str_radix(state, 16).ok()?;
        Some(Socket { local: address(local)?, remote: address(remote)?, state, inode: inode.parse().ok()? })
    };
    table.lines().filter_map(socket).collect()
}

/// The kernel prints an address as 32-bit words, each in the machine's own byte order.
fn address(text: &str) -> Option<SocketAddr> {
    let (words, port) = text.split_once(':')?;
    let word = |index: usize| {
        Some(u32::from_str_radix(words.get(index * 8..index * 8 + 8)?, 16).ok()?.to_ne_bytes())
    };
    let ip = match words.len() {
        8 => IpAddr::from(word(0)?),
        _ => IpAddr::from(<[u8; 16]>::try_from([word(0)?, word(1)?, word(2)?, word(3)?].concat()).ok()?),
    };
    Some(SocketAddr::new(ip, u16::from_str_radix(port, 16).ok()?))
}
