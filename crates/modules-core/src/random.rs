//! The `random` module. With a seed it chooses as Salt does, so a splayed schedule stays where it was.

use brine_runtime::prelude::*;
use brine_text::base64;
use brine_text::hash::Algorithm;
use brine_text::random::{Generator, secure_bytes};

use crate::hashutil::Octets;

pub static MODULE: Module =
    Module::new("random", &[&GET_STR, &HASH, &RAND_INT, &SAMPLE, &SEED, &SHADOW_HASH, &SHUFFLE, &STR_ENCODE]);

/// The characters that a random string is made of.
#[derive(Params)]
struct Alphabet {
    chars: Option<Str>,
    #[default(true)]
    lowercase: bool,
    #[default(true)]
    uppercase: bool,
    #[default(true)]
    digits: bool,
    #[default(true)]
    punctuation: bool,
    #[default(false)]
    whitespace: bool,
    #[default(false)]
    printable: bool,
}

impl Alphabet {
    fn characters(&self) -> Vec<char> {
        if let Some(chars) = self.chars.as_ref().filter(|chars| !chars.is_empty() && !self.printable) {
            return chars.chars().collect();
        }
        let is_wanted = |c: &char| match c {
            'a'..='z' => self.lowercase,
            'A'..='Z' => self.uppercase,
            '0'..='9' => self.digits,
            '\t'..='\r' | ' ' => self.whitespace,
            _ => self.punctuation,
        };
        ('\t'..='\r').chain(' '..='~').filter(|c| self.printable || is_wanted(c)).collect()
    }
}

/// Returns a random string that is fit for a password, made of `chars` or else of the classes that are on.
///
///     salt '*' random.get_str 32 punctuation=False
#[function]
fn get_str(#[default(20)] length: u16, #[group] alphabet: Alphabet) -> Result<String> {
    let characters = alphabet.characters();
    if characters.is_empty() {
        bail!(Invocation, "There are no characters to choose from");
    }
    // With 64 bits to a choice, the remainder's bias is too small to observe.
    let choose = |bits: &[u8; 8]| characters[(u64::from_ne_bytes(*bits) % characters.len() as u64) as usize];
    Ok(secure_bytes(usize::from(length) * 8)?.as_chunks().0.iter().map(choose).collect())
}

/// Returns the digest of `value`, in hexadecimal.
///
///     salt '*' random.hash 'some text' sha256
#[function]
fn hash(value: Octets, #[default("sha512")] algorithm: &str) -> Result<String> {
    let Some(algorithm) = Algorithm::from_name(algorithm) else {
        bail!(Invocation, "You must specify a valid algorithm.")
    };
    Ok(algorithm.hex(value.0))
}

/// Returns `value` in base64, the only encoder.
///
///     salt '*' random.str_encode 'some text'
#[function]
fn str_encode(value: Octets, #[default("base64")] encoder: &str) -> Result<String> {
    if encoder != "base64" {
        bail!(Invocation, "You must specify a valid encoder");
    }
    Ok(base64::encode(value.0))
}

/// Returns a hash for `/etc/shadow`, as `shadow.gen_password` does. Without `password` it is the hash of
/// a random one that nobody knows.
///
///     salt '*' random.shadow_hash My5alT 'correct horse' sha512
#[function]
fn shadow_hash(
    view: &View,
    crypt_salt: Option<&str>,
    password: Option<String>,
    #[default("sha512")] algorithm: &str,
) -> Result<Value> {
    let password = password.map_or_else(|| secure_bytes(24).map(base64::encode), Ok)?;
    view.query("shadow.gen_password", args![password, crypt_salt, algorithm])
}

/// Returns a whole number from `start` to `end`, both included. The same `seed` gives the same number.
///
///     salt '*' random.rand_int 1 10
#[function]
fn rand_int(#[default(1)] start: i64, #[default(10)] end: i64, seed: Option<Value>) -> Result<i64> {
    let Some(count) = end.abs_diff(start).checked_add(1).filter(|_| start <= end) else {
        bail!(Value, "There is no number to choose from {start} to {end}");
    };
    Ok(start.saturating_add_unsigned(generator(seed)?.below(count)))
}

/// Returns a number below `range` that depends only on `hash`, or else on the minion's id.
/// It spreads the minions' scheduled work over an hour or a day.
///
///     salt '*' random.seed 60
#[function]
fn seed(view: &View, #[default(10)] range: u64, hash: Option<Value>) -> Result<u64> {
    if range == 0 {
        bail!(Value, "empty range for randrange()");
    }
    Ok(generator(hash.or_else(|| view.grains().get("id")))?.below(range))
}

/// Returns `size` items of the list `value`. The same `seed` gives the same items.
///
///     salt '*' random.sample '[a, b, c]' 2 seed=web1
#[function]
fn sample(value: List, size: usize, seed: Option<Octets>) -> Result<Vec<Value>> {
    generator(seed.map(|seed| Algorithm::Sha512.hex(seed.0).into()))?.sample(value.to_vec(), size)
}

/// Returns the list `value` in a random order. The same `seed` gives the same order.
///
///     salt '*' random.shuffle '[a, b, c]' seed=web1
#[function]
fn shuffle(value: List, seed: Option<Octets>) -> Result<Vec<Value>> {
    let size = value.len();
    sample(value, size, seed)
}

fn generator(seed: Option<Value>) -> Result<Generator> {
    match &seed {
        None => Generator::unpredictable(),
        Some(Value::BigInt(number)) => Ok(Generator::from_number(&number.to_bytes_be().1)),
        Some(seed) if let Some(number) = seed.as_int() => {
            Ok(Generator::from_number(&number.unsigned_abs().to_be_bytes()))
        }
        Some(seed) if let Some(text) = seed.as_str() => Ok(Generator::from_text(text)),
        Some(seed) => bail!(Type, "A seed is text or a whole number, not {}", seed.type_name()),
    }
}
