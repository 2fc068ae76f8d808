//! What the kernel tells of the machine. Parsers take text, so that they can be given any.

pub mod memory;
pub mod mounts;
pub mod process;
pub mod sessions;
pub mod sockets;

use std::path::Path;

use brine_value::Result;

/// The unit of the times under `/proc`, whatever the kernel's own tick.
pub const TICKS_PER_SECOND: f64 = 100.0;

pub fn read(path: impl AsRef<Path>) -> Result<String> {
    Ok(String::from_utf8_lossy(&brine_host::read_regular(path)?).into_owned())
}

/// The first word of each line, without its colon, and the numbers after it.
pub fn counters(text: &str) -> impl Iterator<Item = (&str, Vec<u64>)> {
    text.lines().filter_map(|line| {
        let (name, rest) = line.trim_start().split_once([':', ' '])?;
        Some((name, numbers(rest)))
    })
}

/// The first number on the line of that name.
pub fn counter(text: &str, name: &str) -> Option<u64> {
    counters(text).find(|(known, _)| *known == name)?.1.first().copied()
}

pub fn numbers(text: &str) -> Vec<u64> {
    text.split_whitespace().map_while(|word| word.parse().ok()).collect()
}

/// One line of `/proc/diskstats`.
pub struct DiskCounters<'a> {
    pub major: u64,
    pub minor: u64,
    pub name: &'a str,
    pub counts: [u64; 11],
}

pub fn disk_counters(diskstats: &str) -> impl Iterator<Item = DiskCounters<'_>> {
    diskstats.lines().filter_map(|line| {
        let mut words = line.split_whitespace();
        let (major, minor, name) = (words.next()?.parse().ok()?, words.next()?.parse().ok()?, words.next()?);
        let counts: Vec<u64> = words.map_while(|word| word.parse().ok()).collect();
        Some(DiskCounters { major, minor, name, counts: *counts.first_chunk()? })
    })
}

/// Each interface in `/proc/net/dev`, with eight counts of what it received and eight of what it sent.
pub fn interface_counters(devices: &str) -> impl Iterator<Item = (&str, [u64; 16])> {
    counters(devices).filter_map(|(name, counts)| Some((name, *counts.first_chunk()?)))
}

/// The averages over 1, 5 and 15 minutes in `/proc/loadavg`.
pub fn load_averages(loadavg: &str) -> Option<[f64; 3]> {
    let mut averages = loadavg.split_whitespace().map_while(|word| word.parse().ok());
    Some([averages.next()?, averages.next()?, averages.next()?])
}

/// Seconds since 1970.
pub fn boot_time() -> Result<u64> {
    Ok(counter(&read("/proc/stat")?, "btime").unwrap_or_default())
}

/// To one decimal place, and 0 of nothing.
pub fn percent(part: u64, whole: u64) -> f64 {
    if whole == 0 { 0.0 } else { (part as f64 / whole as f64 * 1000.0).round() / 10.0 }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_count_may_touch_the_name_of_its_interface() {
        let text = "Inter-| Receive\n face |bytes\n  eth0:123456789 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16\n";
        let found: Vec<_> = interface_counters(text).map(|(name, it)| (name, it[0], it[15])).collect();
        assert_eq!(found, [("eth0", 123_456_789, 16)]);
    }

    #[test]
    fn any_name_of_a_process_comes_back_whole() {
        let mut random = fastrand::Rng::with_seed(7);
        for _ in 0..2000 {
            let name: String = (0..random.usize(..16))
                .filter_map(|_| random.choice(['(', ')', ' ', 'R', 'é', '\n']))
                .collect();
            let text = format!("9 ({name}) S 1 {}", "5 ".repeat(48));
            let stat = process::Stat::parse(&text).unwrap();
            assert_eq!((stat.name.as_str(), stat.status, stat.field(4)), (name.as_str(), "sleeping", 1));
        }
    }

    #[test]
    fn any_text_gives_figures_that_agree() {
        const WORDS: [&str; 12] = [
            "MemTotal:",
            "MemAvailable:",
            "SwapFree:",
            "\n",
            " ",
            "7",
            "18446744073709551615",
            ":",
            "\\04",
            "é",
            "01",
            ")",
        ];
        let mut random = fastrand::Rng::with_seed(11);
        for _ in 0..5000 {
            let text: String = (0..random.usize(..40)).filter_map(|_| random.choice(WORDS)).collect();
            let memory = memory::Memory::parse(&text);
            assert!((0.0..=100.0).contains(&memory.percent_used()), "{text:?}");
            assert!((0.0..=100.0).contains(&memory.percent_of_swap_used()), "{text:?}");
            let rows =
                [mounts::parse(&text).len(), sockets::parse(&text).len(), disk_counters(&text).count()];
            assert!(rows.iter().all(|&count| count <= text.lines().count()), "{text:?}");
        }
    }
}
