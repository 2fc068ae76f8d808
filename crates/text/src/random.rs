//! Python's `random`, exactly, so that a seeded choice on a machine stays the same under Brine.

use std::collections::HashSet;
use std::fs::File;
use std::io::Read;

use brine_value::{Error, Result, bail};

use crate::hash::Algorithm;

const WORDS: usize = 624;
const MIDDLE: usize = 397;

/// Bytes from the kernel, fit for secrets.
pub fn secure_bytes(count: usize) -> Result<Vec<u8>> {
    let mut bytes = vec![0; count];
    let filled = File::open("/dev/urandom").and_then(|mut source| source.read_exact(&mut bytes));
    filled.map(|()| bytes).map_err(|cause| Error::io("read /dev/urandom", cause))
}

/// The Mersenne Twister, MT19937. It is not fit for secrets.
pub struct Generator {
    state: [u32; WORDS],
    position: usize,
}

impl Generator {
    pub fn unpredictable() -> Result<Self> {
        secure_bytes(32).map(|seed| Self::from_number(&seed))
    }

    /// Python's `Random(text)`.
    pub fn from_text(seed: &str) -> Self {
        Self::from_number(&[seed.as_bytes(), &Algorithm::Sha512.digest(seed.as_bytes())].concat())
    }

    /// Python's `Random(number)`, from the number's big-endian bytes.
    pub fn from_number(seed: &[u8]) -> Self {
        let word = |bytes: &[u8]| bytes.iter().fold(0, |word, &byte| word << 8 | u32::from(byte));
        let mut key: Vec<u32> = seed.rchunks(4).map(word).collect();
        key.resize(key.iter().rposition(|&word| word != 0).unwrap_or(0) + 1, 0);

        let mixed = |word: u32, factor: u32| (word ^ word >> 30).wrapping_mul(factor);
        let mut state = [19_650_218; WORDS];
        for index in 1..WORDS {
            state[index] = mixed(state[index - 1], 1_812_433_253).wrapping_add(index as u32);
        }
        let keyed_rounds = WORDS.max(key.len());
        for (round, index) in (1..WORDS).cycle().take(keyed_rounds + WORDS - 1).enumerate() {
            let (factor, addend) = match round % key.len() {
                at if round < keyed_rounds => (1_664_525, key[at].wrapping_add(at as u32)),
                _ => (1_566_083_941, (index as u32).wrapping_neg()),
            };
            state[index] = (state[index] ^ mixed(state[index - 1], factor)).wrapping_add(addend);
            if index == WORDS - 1 {
                state[0] = state[index];
            }
        }
        state[0] = 1 << 31;
        Self { state, position: 0 }
    }

    fn next_word(&mut self) -> u32 {
        let ahead = |steps| self.state[(self.position + steps) % WORDS];
        let joined = ahead(0) & 1 << 31 | ahead(1) & !(1 << 31);
        let mut word = ahead(MIDDLE) ^ joined >> 1 ^ ((joined & 1) * 0x9908_b0df);
        self.state[self.position] = word;
        self.position = (self.position + 1) % WORDS;
        word ^= word >> 11;
        word ^= word << 7 & 0x9d2c_5680;
        word ^= word << 15 & 0xefc6_0000;
        word ^ word >> 18
    }

    /// Python's `randrange(limit)`. A limit of 0 gives 0.
    pub fn below(&mut self, limit: u64) -> u64 {
        let Some(bits) = limit.checked_ilog2().map(|highest| highest + 1) else { return 0 };
        loop {
            let low = u64::from(self.next_word() >> 32_u32.saturating_sub(bits));
            let high = if bits > 32 { u64::from(self.next_word() >> (64 - bits)) << 32 } else { 0 };
            if high | low < limit {
                return high | low;
            }
        }
    }

    /// Python's `sample`.
    pub fn sample<T: Clone>(&mut self, mut items: Vec<T>, size: usize) -> Result<Vec<T>> {
        if size > items.len() {
            bail!(Value, "Sample larger than population or is negative");
        }
        // Python removes each choice from a short list, and draws again from a long one.
        let set_size = 21 + if size > 5 { 4_usize.pow((3 * size - 1).ilog(4) + 1) } else { 0 };
        if items.len() <= set_size {
            return Ok((0..size)
                .map(|_| items.swap_remove(self.below(items.len() as u64) as usize))
                .collect());
        }
        let mut taken = HashSet::new();
        let draws = std::iter::repeat_with(|| self.below(items.len() as u64) as usize);
        Ok(draws.filter(|&index| taken.insert(index)).take(size).map(|index| items[index].clone()).collect())
    }
}
