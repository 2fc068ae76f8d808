//! The C library's `getifaddrs`.
#![allow(unsafe_code)]

use std::ffi::CStr;
use std::net::{IpAddr, Ipv4Addr};
use std::{io, ptr};

/// One link, or one of its addresses.
pub(super) struct Entry {
    pub label: String,
    pub is_up: bool,
    pub payload: Payload,
}

pub(super) enum Payload {
    /// The hardware address, which a tunnel lacks.
    Link(Vec<u8>),
    Ip {
        ip: IpAddr,
        prefix_length: u8,
        broadcast: Option<Ipv4Addr>,
    },
}

pub(super) fn entries() -> io::Result<Vec<Entry>> {
    let (mut list, mut entries) = (ptr::null_mut(), Vec::new());
    // SAFETY: on success `list` is null or a chain of valid entries, which is freed once, after it is copied.
    unsafe {
        if libc::getifaddrs(&mut list) != 0 {
            return Err(io::Error::last_os_error());
        }
        let mut next = list;
        while let Some(entry) = next.as_ref() {
            entries.push(copy(entry));
            next = entry.ifa_next;
        }
        libc::freeifaddrs(list);
    }
    Ok(entries)
}

/// # Safety
/// `entry` comes from `getifaddrs` and has not been freed.
unsafe fn copy(entry: &libc::ifaddrs) -> Entry {
    let has_flag = |flag: libc::c_int| entry.ifa_flags & flag.cast_unsigned() != 0;
    // SAFETY: the name is a C string, and each address is null or as long as its family requires.
    let (label, address, mask, broadcast) = unsafe {
        (CStr::from_ptr(entry.ifa_name), ip(entry.ifa_addr), ip(entry.ifa_netmask), ip(entry.ifa_ifu))
    };
    let payload = match address {
        // SAFETY: as above.
        None => Payload::Link(unsafe { hardware_address(entry.ifa_addr) }),
        Some(ip) => Payload::Ip {
            ip,
            prefix_length: match mask {
                Some(IpAddr::V4(mask)) => mask.to_bits().count_ones() as u8,
                Some(IpAddr::V6(mask)) => mask.to_bits().count_ones() as u8,
                None => 0,
            },
            broadcast: match broadcast {
                Some(IpAddr::V4(it)) if has_flag(libc::IFF_BROADCAST) && it != ip && !it.is_unspecified() => {
                    Some(it)
                }
                _ => None,
            },
        },
    };
    Entry { label: label.to_string_lossy().into_owned(), is_up: has_flag(libc::IFF_UP), payload }
}

/// # Safety
/// `address` is null or as long as its family requires.
unsafe fn ip(address: *const libc::sockaddr) -> Option<IpAddr> {
    // SAFETY: the family says which structure lies behind the pointer.
    unsafe {
        match i32::from(address.as_ref()?.sa_family) {
            libc::AF_INET => {
                Some((*address.cast::<libc::sockaddr_in>()).sin_addr.s_addr.to_ne_bytes().into())
            }
            libc::AF_INET6 => Some((*address.cast::<libc::sockaddr_in6>()).sin6_addr.s6_addr.into()),
            _ => None,
        }
    }
}

/// # Safety
/// As for [`ip`].
unsafe fn hardware_address(address: *const libc::sockaddr) -> Vec<u8> {
    // SAFETY: the family says that a `sockaddr_ll` lies behind the pointer.
    unsafe {
        if address.as_ref().is_none_or(|address| i32::from(address.sa_family) != libc::AF_PACKET) {
            return Vec::new();
        }
        let link = &*address.cast::<libc::sockaddr_ll>();
        link.sll_addr.iter().take(link.sll_halen.into()).copied().collect()
    }
}
