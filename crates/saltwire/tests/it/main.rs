//! Seeded fuzzing of the parts that read a stranger's bytes.

mod crypticle;
mod msgpack;
mod zmtp;

use fastrand::Rng;

/// Runs `check` once for each seed, and names the one that fails.
fn for_seeds(count: u64, check: fn(&mut Rng)) {
    for seed in 0..count {
        assert!(std::panic::catch_unwind(|| check(&mut Rng::with_seed(seed))).is_ok(), "seed {seed}");
    }
}

/// The lengths lie around those at which an encoding changes.
fn some_bytes(random: &mut Rng) -> Vec<u8> {
    let around = if random.u8(..) == 0 { 65_534 } else { [0, 0, 14, 30, 254][random.usize(..5)] };
    let mut bytes = vec![0; around + random.usize(..4)];
    random.fill(&mut bytes);
    bytes
}

/// A few bytes changed, added, repeated or cut off.
fn damaged(random: &mut Rng, bytes: &[u8]) -> Vec<u8> {
    let mut bytes = bytes.to_vec();
    for _ in 0..random.usize(1..4) {
        let place = random.usize(..=bytes.len());
        let end = bytes.len().min(place + random.usize(1..9));
        match random.u8(..5) {
            0 => bytes.truncate(place),
            1 => bytes.insert(place, random.u8(..)),
            2 => bytes[place..end].fill(0xff),
            3 => bytes.extend_from_within(place..end),
            _ => random.fill(&mut bytes[place..end]),
        }
    }
    bytes
}
