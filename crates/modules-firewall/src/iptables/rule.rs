//! Turning keyword arguments into the words of a rule.

use brine_runtime::prelude::*;
use brine_text::shell;
use brine_toolkit::arguments::CommaList;
use brine_value::FromValue;

use super::Chain;

/// The target and its own options, which must end the rule, in the order in which Salt shows them.
const TARGET_OPTIONS: &str = "j jump add-set and-mark and-tos checksum-fill clamp-mss-to-pmtu clustermac ctevents ctmask del-set \
    ecn-tcp-remove exist expevents gateway hash-init hashmode helper label local-node log-ip-options \
    log-level log-prefix log-tcp-options log-tcp-sequence log-uid map-set mask mss new nfmask nflog-group \
    nflog-prefix nflog-range nflog-threshold nodst notrack on-ip on-port or-mark or-tos persistent \
    queue-balance queue-bypass queue-num random random-fully rateest-ewmalog rateest-interval rateest-name \
    reject-with restore restore-mark sack-perm save-mark selctx set-class set-dscp set-dscp-class set-mark \
    set-mss set-tos set-xmark strip-options timeout timestamp to to-destination to-ports to-source \
    total-nodes tproxy-mark ttl-dec ttl-inc ttl-set type ulog-cprange ulog-nlgroup ulog-prefix \
    ulog-qthreshold wscale xor-mark xor-tos zone zone-orig zone-reply dst-pfx hl-dec hl-inc hl-set \
    hmark-dport-mask hmark-dst-prefix hmark-mod hmark-offset hmark-proto-mask hmark-rnd hmark-spi-mask \
    hmark-sport-mask hmark-src-prefix hmark-tuple led-always-blink led-delay led-trigger-id \
    queue-cpu-fanout src-pfx to-port addr and-mask delude honeypot or-mask prefix reset reuse set-mac \
    shift static tarpit tname ttl";

#[derive(Default)]
pub struct Rule {
    /// What the tool is given.
    pub words: Vec<String>,
    /// The same as Salt shows it, an option at a time.
    shown: Vec<String>,
}

/// Splits a leading `!` or `not` from a value.
fn negation(value: &str) -> (&'static str, &str) {
    match value.strip_prefix('!').or_else(|| value.strip_prefix("not")) {
        Some(rest) => ("! ", rest.trim_start()),
        None => ("", value),
    }
}

fn text_of(value: &Value) -> Str {
    if value.is_none() { Str::default() } else { value.to_str() }
}

fn one_or_many(value: &Value) -> Vec<Str> {
    value.to_vec().map_or_else(|| vec![value.to_str()], |items| items.iter().map(Value::to_str).collect())
}

impl Rule {
    pub fn build(keywords: &Dict) -> Result<Self> {
        let is_option = |key: &str| !key.starts_with("__") && !["name", "state", "save"].contains(&key);
        let left: Dict = keywords.pairs().into_iter().filter(|(key, _)| is_option(&key.to_str())).collect();
        let is_policy = left.get("match").is_some_and(|name| name.as_str() == Some("policy"));
        for (alias, name) in [("target", "jump"), ("proto", if is_policy { "proto" } else { "protocol" })] {
            if let Some(value) = left.remove(alias) {
                left.insert(name, value);
            }
        }
        if !left.contains("protocol") && (left.contains("dports") || left.contains("sports")) {
            bail!(Invocation, "Error: protocol must be specified");
        }
        let mut rule = Self::default();
        for (name, flag) in [("if", "-i"), ("of", "-o"), ("protocol", "-p")] {
            rule.add_negatable(flag, left.remove(name))?;
        }
        rule.add_matches(&left)?;
        rule.add_ports(&left)?;
        if let Some(comment) = left.remove("comment") {
            rule.load("comment")?;
            rule.add_text("--comment", &comment.to_str());
        }
        if left.get("set").is_some_and(|set| set.is_true()) {
            rule.add_negatable("--match-set", left.remove("set"))?;
        }
        rule.add_others(&left)?;
        Ok(rule)
    }

    pub fn text(&self) -> String {
        self.shown.join(" ")
    }

    /// The whole command, as comments show it.
    pub fn command_line(&self, view: &View, chain: &Chain, verb: &str, position: &str) -> Result<String> {
        let (command, Chain { table, name, .. }) = (chain.family.command(view)?, chain);
        let (program, dashes) = (command.program().display(), dashes(verb));
        Ok(format!("{program} --wait -t {table} {dashes}{verb} {name} {position} {}", self.text()))
    }

    /// A value may be several words, as in `tcp-flags: SYN,ACK SYN`.
    fn add(&mut self, option: String) -> Result<()> {
        self.words.extend(shell::split(&option).map_err(|error| error.with_hint(format!("in {option}")))?);
        self.shown.push(option);
        Ok(())
    }

    /// Free text is one word, whatever quotes it holds.
    fn add_text(&mut self, flag: &str, text: &str) {
        let quoted = format!("\"{text}\"");
        // Where Salt can read the text, read it alike, so that the rules it made are recognised.
        let read = shell::split(&quoted).ok().and_then(|words| <[String; 1]>::try_from(words).ok());
        self.words.extend([flag.into(), read.map_or_else(|| text.into(), |[word]| word)]);
        self.shown.push(format!("{flag} {quoted}"));
    }

    fn add_negatable(&mut self, flag: &str, value: Option<Value>) -> Result<()> {
        let Some(text) = value.as_ref().map(text_of) else { return Ok(()) };
        let (not, text) = negation(&text);
        self.add(format!("{not}{flag} {text}").trim_end().into())
    }

    fn load(&mut self, extension: &str) -> Result<()> {
        let option = format!("-m {extension}");
        if self.shown.contains(&option) { Ok(()) } else { self.add(option) }
    }

    fn add_matches(&mut self, left: &Dict) -> Result<()> {
        for extension in left.remove("match").map(CommaList::from_value).transpose()?.unwrap_or_default().0 {
            self.add(format!("-m {extension}"))?;
            if matches!(extension.as_str(), "pknock" | "quota2" | "recent")
                && let Some(name) = left.remove("name_")
            {
                self.add(format!("--name {name}"))?;
            }
        }
        self.add_negatable("--proto", left.remove("proto"))?;
        for set in left.remove("match-set").iter().flat_map(one_or_many) {
            let (not, set) = negation(&set);
            self.add(format!("-m set {not}--match-set {set}"))?;
        }
        if left.contains("connstate") {
            self.load("state")?;
        }
        self.add_negatable("--state", left.remove("connstate"))
    }

    fn add_ports(&mut self, left: &Dict) -> Result<()> {
        self.add_negatable("--dport", left.remove("dport"))?;
        self.add_negatable("--sport", left.remove("sport"))?;
        for name in ["dports", "sports"] {
            let Some(ports) = left.remove(name).as_ref().map(one_or_many) else { continue };
            let (nots, ports): (Vec<_>, Vec<_>) = ports.iter().map(|port| negation(port)).unzip();
            let not = nots.into_iter().max().unwrap_or_default();
            self.load("multiport")?;
            self.add(format!("{not}--{name} {}", ports.join(",")))?;
        }
        Ok(())
    }

    fn add_others(&mut self, left: &Dict) -> Result<()> {
        let take = |name: &str| Some((format!("--{name}"), text_of(&left.remove(name)?)));
        let target: Vec<_> = TARGET_OPTIONS.split(' ').filter_map(take).collect();
        for (name, value) in left.pairs() {
            self.add_negatable(&format!("{}{name}", dashes(&name.to_str())), Some(value))?;
        }
        for (flag, text) in target {
            if text.contains(char::is_whitespace) {
                self.add_text(&flag, &text);
            } else {
                self.add(format!("{flag} {text}").trim_end().into())?;
            }
        }
        Ok(())
    }
}

fn dashes(option: &str) -> &'static str {
    if option.len() == 1 { "-" } else { "--" }
}
