//! The order of Debian versions, as section 5.6.12 of Debian Policy defines it.

use std::cmp::Ordering;

pub fn compare(left: &str, right: &str) -> Ordering {
    // No version at all is older than any.
    let present = (!left.is_empty()).cmp(&!right.is_empty());
    parts(left)
        .into_iter()
        .zip(parts(right))
        .fold(present, |order, (left, right)| order.then_with(|| compare_part(left, right)))
}

/// Epoch, upstream version and revision.
fn parts(version: &str) -> [&[u8]; 3] {
    let (epoch, rest) = version.trim().split_once(':').unwrap_or(("", version.trim()));
    let (upstream, revision) = rest.rsplit_once('-').unwrap_or((rest, ""));
    [epoch, upstream, revision].map(str::as_bytes)
}

fn compare_part<'a>(mut left: &'a [u8], mut right: &'a [u8]) -> Ordering {
    while !left.is_empty() || !right.is_empty() {
        let [left_text, right_text] =
            [&mut left, &mut right].map(|rest| take(rest, |byte| !byte.is_ascii_digit()));
        let text = weights(left_text).cmp(weights(right_text));
        let [left_number, right_number] = [&mut left, &mut right].map(|rest| {
            take(rest, |byte| byte == b'0');
            let digits = take(rest, |byte| byte.is_ascii_digit());
            (digits.len(), digits)
        });
        let order = text.then(left_number.cmp(&right_number));
        if order.is_ne() {
            return order;
        }
    }
    Ordering::Equal
}

fn take<'a>(rest: &mut &'a [u8], belongs: fn(u8) -> bool) -> &'a [u8] {
    let taken;
    (taken, *rest) = rest.split_at(rest.iter().take_while(|&&byte| belongs(byte)).count());
    taken
}

/// A tilde sorts before the end of the text, which sorts before letters, which sort before the rest.
fn weights(text: &[u8]) -> impl Iterator<Item = i32> {
    let weight = |&byte: &u8| match byte {
        b'~' => -1,
        _ if byte.is_ascii_alphabetic() => i32::from(byte),
        _ => i32::from(byte) + 256,
    };
    text.iter().map(weight).chain([0])
}

#[cfg(test)]
mod tests {
    use brine_host::{Command, Host};

    use super::*;

    fn random_version(random: &mut fastrand::Rng) -> String {
        let mut pick = |choices: &[&'static str]| choices[random.usize(..choices.len())];
        let piece = ["", "0", "1", "09", "10", ".", "~", "+", "a", "Z", "99999999999999999999"];
        let epoch = pick(&["", "", "", "0:", "2:"]);
        [epoch, "1", pick(&piece), pick(&piece), pick(&piece), pick(&["", "", "-0", "-1", "-1~b", "-1-2"])]
            .concat()
    }

    #[test]
    fn agrees_with_dpkg() {
        let mut random = fastrand::Rng::with_seed(1);
        let mut versions: Vec<_> =
            (0..200).map(|_| random_version(&mut random)).chain([String::new()]).collect();
        versions.sort_by(|left, right| compare(left, right));
        for pair in versions.windows(2) {
            let relation = if compare(&pair[0], &pair[1]).is_eq() { "eq" } else { "lt" };
            let check = Command::new("dpkg").args(["--compare-versions", &pair[0], relation, &pair[1]]);
            assert!(Host::default().probe(&check).unwrap().succeeded(), "{pair:?} {relation}");
        }
    }
}
