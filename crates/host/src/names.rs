//! Host names, through the system's resolver. Every lookup here can wait for DNS.
#![allow(unsafe_code)]

use std::ffi::{CStr, CString, c_char};
use std::net::{IpAddr, SocketAddr, ToSocketAddrs};
use std::ptr;

use rustix::net::SocketAddrAny;

/// The kernel's name for the machine. It involves no lookup.
pub fn hostname() -> String {
    rustix::system::uname().nodename().to_string_lossy().into_owned()
}

/// The addresses of `name`, each once. Empty if it does not resolve.
pub fn addresses(name: &str) -> Vec<IpAddr> {
    let mut found = Vec::new();
    for address in (name, 0).to_socket_addrs().into_iter().flatten() {
        if !found.contains(&address.ip()) {
            found.push(address.ip());
        }
    }
    found
}

/// Python's `socket.getfqdn`: the name that `name`'s address leads back to, else `name` itself.
pub fn fully_qualified(name: &str) -> String {
    addresses(name).first().and_then(|address| reverse(*address)).unwrap_or_else(|| name.to_owned())
}

/// The name of an address, if it has one.
pub fn reverse(address: IpAddr) -> Option<String> {
    let address = SocketAddrAny::from(SocketAddr::new(address, 0));
    let mut name = [0u8; 1025];
    // SAFETY: each pointer is valid for the length passed with it, and the service may be null.
    let status = unsafe {
        let (host, capacity) = (name.as_mut_ptr().cast::<c_char>(), name.len() as libc::socklen_t);
        let (socket, length) = (address.as_ptr().cast(), address.addr_len());
        libc::getnameinfo(socket, length, host, capacity, ptr::null_mut(), 0, libc::NI_NAMEREQD)
    };
    let name = CStr::from_bytes_until_nul(&name).ok().filter(|_| status == 0)?;
    Some(name.to_string_lossy().into_owned())
}

/// The resolver's own name for `name`, after aliases and search domains.
pub fn canonical(name: &str) -> Option<String> {
    let name = CString::new(name).ok()?;
    // SAFETY: zero is valid for every field of the hints. The list is read only after success,
    // when it has a first entry, and is freed once, after the name has been copied out.
    unsafe {
        let mut hints: libc::addrinfo = std::mem::zeroed();
        (hints.ai_flags, hints.ai_socktype) = (libc::AI_CANONNAME, libc::SOCK_STREAM);
        let mut list = ptr::null_mut();
        if libc::getaddrinfo(name.as_ptr(), ptr::null(), &hints, &mut list) != 0 {
            return None;
        }
        let found = (*list).ai_canonname;
        let found = (!found.is_null()).then(|| CStr::from_ptr(found).to_string_lossy().into_owned());
        libc::freeaddrinfo(list);
        found
    }
}
