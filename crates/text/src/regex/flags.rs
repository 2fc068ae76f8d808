//! The flags of Python's `re`.

use std::ops::{BitOr, BitOrAssign};

use brine_value::{Result, Value, bail};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Flags(u32);

impl Flags {
    pub const NONE: Self = Self(0);
    pub const IGNORECASE: Self = Self(2);
    pub const LOCALE: Self = Self(4);
    pub const MULTILINE: Self = Self(8);
    pub const DOTALL: Self = Self(16);
    pub const UNICODE: Self = Self(32);
    pub const VERBOSE: Self = Self(64);
    /// Classes and case follow ASCII alone, as they do in a Python pattern of bytes.
    pub const ASCII: Self = Self(256);

    const NAMES: [(&str, &str, Self); 8] = [
        ("NOFLAG", "NOFLAG", Self::NONE),
        ("I", "IGNORECASE", Self::IGNORECASE),
        ("L", "LOCALE", Self::LOCALE),
        ("M", "MULTILINE", Self::MULTILINE),
        ("S", "DOTALL", Self::DOTALL),
        ("U", "UNICODE", Self::UNICODE),
        ("X", "VERBOSE", Self::VERBOSE),
        ("A", "ASCII", Self::ASCII),
    ];

    /// Flags by Python's numbers. As there, bits that mean nothing do nothing.
    pub fn from_bits(bits: i64) -> Self {
        Self(bits as u32)
    }

    /// A flag by its long or short name, in any case: `multiline`, `I`.
    pub fn from_name(name: &str) -> Option<Self> {
        let is_named =
            |short: &str, long: &str| short.eq_ignore_ascii_case(name) || long.eq_ignore_ascii_case(name);
        Self::NAMES.iter().find(|(short, long, _)| is_named(short, long)).map(|&(.., flag)| flag)
    }

    /// The `flags` argument of Salt's functions: a number, a name, or a list of either.
    pub fn from_value(flags: &Value) -> Result<Self> {
        let mut all = Self::NONE;
        for flag in flags.one_or_many() {
            match flag.as_int().map(Self::from_bits).or_else(|| Self::from_name(flag.as_str()?)) {
                Some(flag) => all |= flag,
                None => bail!(Invocation, "Invalid re flag given: {flag}"),
            }
        }
        Ok(all)
    }

    /// These flags if `condition` holds, and none otherwise.
    pub fn when(self, condition: bool) -> Self {
        if condition { self } else { Self::NONE }
    }

    pub fn contains(self, other: Self) -> bool {
        self.0 & other.0 == other.0
    }

    pub fn without(self, other: Self) -> Self {
        Self(self.0 & !other.0)
    }
}

impl BitOr for Flags {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

impl BitOrAssign for Flags {
    fn bitor_assign(&mut self, other: Self) {
        self.0 |= other.0;
    }
}
