//! Python's version numbers and the clauses that select them (PEP 440).

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Stage {
    Development,
    Alpha,
    Beta,
    Candidate,
    Final,
}

#[derive(Clone, Debug)]
pub struct Version {
    epoch: u64,
    release: Vec<u64>,
    pub stage: Stage,
    stage_number: u64,
    post: Option<u64>,
    development: Option<u64>,
    local: Option<String>,
}

const SEPARATORS: [char; 3] = ['.', '-', '_'];
const STAGES: [(&[&str], Stage); 3] = [
    (&["alpha", "a"], Stage::Alpha),
    (&["beta", "b"], Stage::Beta),
    (&["preview", "pre", "rc", "c"], Stage::Candidate),
];

/// Takes `prefix` and a number off the front, or nothing.
fn take_number(rest: &mut &str, prefix: &str) -> Option<u64> {
    let digits = rest.strip_prefix(prefix)?;
    let after = digits.trim_start_matches(|character: char| character.is_ascii_digit());
    let number = digits.strip_suffix(after)?.parse().ok()?;
    *rest = after;
    Some(number)
}

/// Takes a part such as `.post1` or `rc` off the front, and gives its number.
fn take_part(rest: &mut &str, labels: &[&str]) -> Option<u64> {
    let part = rest.strip_prefix(SEPARATORS).unwrap_or(rest);
    *rest = labels.iter().find_map(|label| part.strip_prefix(label))?;
    Some(["", ".", "-", "_"].iter().find_map(|separator| take_number(rest, separator)).unwrap_or(0))
}

impl Version {
    pub fn parse(text: &str) -> Option<Self> {
        let text = text.trim().to_lowercase();
        let text = text.strip_prefix('v').unwrap_or(&text);
        let (public, local) =
            text.split_once('+').map_or((text, None), |(public, local)| (public, Some(local)));
        let (epoch, mut rest) = public.split_once('!').unwrap_or(("0", public));
        let mut release = vec![take_number(&mut rest, "")?];
        release.extend(std::iter::from_fn(|| take_number(&mut rest, ".")));
        let early = STAGES.iter().find_map(|(labels, stage)| Some((*stage, take_part(&mut rest, labels)?)));
        let post = take_number(&mut rest, "-").or_else(|| take_part(&mut rest, &["post", "rev", "r"]));
        let development = take_part(&mut rest, &["dev"]);
        let plain = if development.is_some() && post.is_none() { Stage::Development } else { Stage::Final };
        let (stage, stage_number) = early.unwrap_or((plain, 0));
        let (epoch, local) = (epoch.parse().ok()?, local.map(Into::into));
        rest.is_empty().then_some(Self { epoch, release, stage, stage_number, post, development, local })
    }

    /// The epoch and release, without final zeros.
    fn base(&self) -> (u64, Vec<u64>) {
        let length = self.release.iter().rposition(|part| *part != 0).map_or(0, |last| last + 1);
        (self.epoch, self.release.iter().copied().take(length).collect())
    }

    /// Orders versions, leaving out the local label.
    pub fn rank(&self) -> impl Ord + use<> {
        (self.base(), self.stage, self.stage_number, self.post, self.development.unwrap_or(u64::MAX))
    }

    fn is_early(&self) -> bool {
        self.stage != Stage::Final || self.development.is_some()
    }

    /// Whether the first `length` parts of the releases agree.
    fn shares(&self, other: &Self, length: usize) -> bool {
        let padded = self.release.iter().chain(std::iter::repeat(&0));
        self.epoch == other.epoch && other.release.iter().zip(padded).take(length).all(|(a, b)| a == b)
    }
}

/// One condition, such as `>=1.2` or `==3.*`.
#[derive(Clone, Debug)]
pub struct Clause {
    operator: &'static str,
    text: String,
}

impl Clause {
    pub fn parse(text: &str) -> Option<Self> {
        let clause = ["===", "==", "!=", "~=", ">=", "<=", ">", "<"].into_iter().find_map(|operator| {
            Some(Self { operator, text: text.trim().strip_prefix(operator)?.trim().into() })
        })?;
        (clause.operator == "===" || clause.bound().is_some()).then_some(clause)
    }

    pub fn bound(&self) -> Option<Version> {
        Version::parse(self.text.strip_suffix(".*").unwrap_or(&self.text))
    }

    pub fn allows(&self, version: &str) -> bool {
        if self.operator == "===" {
            return version.eq_ignore_ascii_case(&self.text);
        }
        let (Some(found), Some(bound)) = (Version::parse(version), self.bound()) else { return false };
        let order = found.rank().cmp(&bound.rank());
        let is_equal = match self.text.ends_with(".*") {
            true => found.shares(&bound, bound.release.len()),
            false => order.is_eq() && (bound.local.is_none() || bound.local == found.local),
        };
        let same_base = found.base() == bound.base();
        match self.operator {
            "==" => is_equal,
            "!=" => !is_equal,
            "~=" => order.is_ge() && found.shares(&bound, bound.release.len() - 1),
            ">=" => order.is_ge(),
            "<=" => order.is_le(),
            ">" => order.is_gt() && !(same_base && found.post.is_some() && bound.post.is_none()),
            _ => order.is_lt() && !(same_base && found.is_early() && !bound.is_early()),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn versions_order_as_pep_440_lists_them() {
        let ascending = "1.dev0 1.0.dev456 1.0a1 1.0a2.dev456 1.0a12 1.0b2 1.0b2.post345.dev456 1.0b2.post345 \
                         1.0rc1 1.0 1.0.post456.dev34 1.0.post456 1.0.15 1.1.dev1 1!0.1";
        let ranks: Vec<_> = ascending.split(' ').map(|text| Version::parse(text).unwrap().rank()).collect();
        assert!(ranks.is_sorted_by(|a, b| a < b));
    }

    #[test]
    fn clauses_select_as_pep_440_says() {
        for (clause, allowed, refused) in [
            ("==1.1", "1.1.0+local", "1.1.post1"),
            ("== 1.1.*", "1.1a1", "1.10"),
            ("!=1.1.*", "1.2", "1.1.post1"),
            ("~=2.2", "2.9", "3.0"),
            ("~=1.4.0", "1.4.5", "1.5"),
            (">1.7", "1.7.1", "1.7.0.post1"),
            ("<2", "1.9", "2.0rc1"),
            ("===1.0", "1.0", "1.0.0"),
        ] {
            let parsed = Clause::parse(clause).unwrap();
            assert!(parsed.allows(allowed) && !parsed.allows(refused), "{clause}");
        }
    }
}
