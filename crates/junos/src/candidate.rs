//! The candidate configuration: loading, comparing, committing and giving it up.

use brine_netconf::{Element, Spacing};
use brine_runtime::prelude::*;

use crate::client::{Client, Excused};
use crate::device::Break;
use crate::fault::{Attempt, Fault};
use crate::options::{Options, with_words_read};
use crate::reply::Reply;
use crate::source::File;

const LAST_ROLLBACK: i64 = 49;

/// A change to the candidate.
pub struct Edit {
    request: Element,
    excused: Excused,
    class: &'static str,
}

impl Edit {
    fn new(request: Element) -> Self {
        Self { request, excused: Excused::None, class: "ConfigLoadError" }
    }

    pub fn host_name(name: &str) -> Attempt<Self> {
        // Anything else could end the statement, and start another.
        if name.is_empty() || !name.chars().all(|c| c.is_alphanumeric() || "-_.".contains(c)) {
            return Err(Fault::Unusable("a host name holds only letters, digits, '-', '_' and '.'".into()));
        }
        let request =
            Element::new("load-configuration").attribute("format", "text").attribute("action", "set");
        Ok(Self::new(request.leaf("configuration-set", format!("set system host-name {name}"))))
    }

    pub fn rollback(number: i64) -> Attempt<Self> {
        Ok(Self { class: "RpcError", ..Self::new(against(number, "load-configuration")?) })
    }
}

fn against(rollback: i64, request: &str) -> Attempt<Element> {
    if !(0..=LAST_ROLLBACK).contains(&rollback) {
        return Err(Fault::Unusable(format!("Invalid rollback #{rollback}")));
    }
    Ok(Element::new(request).attribute("compare", "rollback").attribute("rollback", rollback.to_string()))
}

/// A configuration file, rendered, and how to load it.
pub struct Configuration {
    text: String,
    pub format: String,
    /// `None` merges.
    action: Option<&'static str>,
    pub excused: Excused,
}

impl Configuration {
    pub fn read(view: &View, path: Option<&str>, options: &Options) -> Result<Self> {
        let Some(path) = path else {
            bail!(Execution, "Please provide the salt path where the configuration is present");
        };
        let variables = options.take::<Value>("template_vars")?.map(|given| ("template_vars", given));
        let Some(file) = File::find(view, path)? else { bail!(Execution, "Invalid file path.") };
        let by_name = ["set", "xml", "json"].into_iter().find(|ending| file.name().ends_with(ending));
        let text = file.rendered(view, variables.into_iter().collect())?.text()?;
        if text.is_empty() {
            bail!(Execution, "Template failed to render");
        }
        let format = options.take("format")?.unwrap_or_else(|| by_name.unwrap_or("text").into());
        let action = action(options)?;
        let is_remark = |line: &str| line.is_empty() || line.starts_with('#');
        if matches!(action, Some("override" | "update")) && text.lines().map(str::trim).all(is_remark) {
            bail!(
                Execution,
                "The file holds only blank lines or comments, and would erase the configuration"
            );
        }
        Ok(Self { text, format, action, excused: options.excused()? })
    }

    pub fn edit(&self) -> Attempt<Edit> {
        let (format, action) = match (&*self.format, self.action) {
            ("set", Some(action @ ("override" | "update"))) => {
                let option = if action == "update" { action } else { "overwrite" };
                return Err(Fault::Unusable(format!("conflicting args, cannot use 'set' with '{option}'")));
            }
            ("set", _) => ("text", Some("set")),
            ("text" | "json" | "xml", action) => (&*self.format, action),
            (other, _) => {
                return Err(Fault::Unusable(format!("the format '{other}' is not text, set, xml or json")));
            }
        };
        let mut request = Element::new("load-configuration").attribute("format", format);
        if let Some(action) = action {
            request = request.attribute("action", action);
        }
        let request = match (action, format) {
            (Some(kind @ ("set" | "patch")), _) | (_, kind @ ("text" | "json")) => {
                request.leaf(format!("configuration-{kind}"), &self.text)
            }
            _ => request
                .document(&self.text, "configuration")
                .map_err(|error| Fault::Unusable(error.to_string()))?,
        };
        Ok(Edit { excused: self.excused.clone(), ..Edit::new(request) })
    }
}

fn action(options: &Options) -> Result<Option<&'static str>> {
    let (mut chosen, mut declines_overwrite) = (Vec::new(), false);
    for name in ["overwrite", "replace", "update", "merge", "patch"] {
        match options.switch(name)? {
            Some(true) => chosen.push(name),
            Some(false) => declines_overwrite |= name == "overwrite",
            None => {}
        }
    }
    Ok(match chosen[..] {
        [] => (!declines_overwrite).then_some("replace"),
        ["merge"] => None,
        ["overwrite"] => Some("override"),
        [action] => Some(action),
        _ => bail!(Execution, "Only one config_action is allowed. Provided: {}", Value::from(chosen)),
    })
}

pub struct Commit {
    request: Element,
    pub excused: Excused,
    pub is_detailed: bool,
    /// It has an effect even if the candidate holds no change.
    pub is_insisted: bool,
}

impl Commit {
    pub fn read(options: &Options) -> Result<Self> {
        let mut request = Element::new("commit-configuration");
        if let Some(comment) = options.take::<Value>("comment")?.filter(Value::is_true) {
            request = request.leaf("log", &*comment.to_str());
        }
        match options.take::<Value>("confirm")?.map(with_words_read).filter(Value::is_true) {
            Some(Value::Bool(_)) => request = request.flag("confirmed"),
            Some(minutes) => request = request.flag("confirmed").leaf("confirm-timeout", &*minutes.to_str()),
            None => {}
        }
        let is_forced = options.flag("force_sync")?;
        let (is_synchronized, is_full) = (options.flag("sync")? || is_forced, options.flag("full")?);
        request = request
            .flag_if(is_synchronized, "synchronize")
            .flag_if(is_forced, "force-synchronize")
            .flag_if(is_full, "full");
        let is_detailed = options.flag("detail")?;
        if is_detailed {
            request = request.attribute("detail", "detail");
        }
        Ok(Self {
            request,
            excused: options.excused()?,
            is_detailed,
            is_insisted: is_synchronized || is_full,
        })
    }
}

/// The database that a transaction works on.
pub enum Mode {
    Exclusive,
    /// A copy of its own, opened with this flag.
    Copy(&'static str),
    Dynamic,
    Ephemeral(Option<String>),
}

impl Mode {
    pub fn read(options: &Options) -> Result<Self> {
        Ok(match options.take::<String>("mode")?.as_deref() {
            None | Some("exclusive") => Self::Exclusive,
            Some("private") => Self::Copy("private"),
            Some("batch") => Self::Copy("batch"),
            Some("dynamic") => Self::Dynamic,
            Some("ephemeral") => Self::Ephemeral(options.take("ephemeral_instance")?),
            Some(other) => bail!(Execution, "install_config failed due to: unsupported action: {other}"),
        })
    }

    /// The others can be neither compared nor checked.
    pub fn has_history(&self) -> bool {
        matches!(self, Self::Exclusive | Self::Copy(_))
    }
}

impl Client<'_> {
    pub fn lock(&mut self) -> Attempt<()> {
        self.call(Element::new("lock-configuration")).map_err(|fault| fault.named("LockError"))?;
        self.link.broken = None;
        Ok(())
    }

    pub fn unlock(&mut self) -> Attempt<()> {
        self.call(Element::new("unlock-configuration")).map_err(|fault| fault.named("UnlockError"))?;
        (self.link.is_locked, self.link.is_edited) = (false, false);
        Ok(())
    }

    /// Keeps a sequence that began with `junos.lock` from going on, as if all were well, without its earlier steps.
    pub fn require_any_lock_intact(&self) -> Attempt<()> {
        let Some(broken) = self.link.broken else { return Ok(()) };
        Err(Fault::Unusable(format!(
            "{}; start again with junos.lock, or end with junos.unlock",
            broken.cause()
        )))
    }

    pub fn load(&mut self, edit: Edit) -> Attempt<()> {
        let loaded = self.call_excusing(edit.request, &edit.excused);
        // A refused load may have left its good statements behind.
        self.link.is_edited |= matches!(loaded, Ok(_) | Err(Fault::Refused(_)));
        loaded.map(drop).map_err(|fault| fault.named(edit.class))
    }

    /// `None` if the candidate equals that rollback.
    pub fn diff(&mut self, rollback: i64) -> Attempt<Option<String>> {
        let request = against(rollback, "get-configuration")?.attribute("format", "text");
        let reply = match self.call_with(request, self.timeout, Spacing::Kept) {
            Err(fault) if fault.says("mgd: statement must contain additional statements") => {
                return Ok(Some("Unable to parse diff from response!".into()));
            }
            reply => reply?,
        };
        let Some(body) = reply.body() else { return Ok(None) };
        match body.descendants("configuration-output").next().map(|output| output.text()) {
            Some(text) => Ok((!text.trim().is_empty()).then(|| text.into())),
            None => Err(Fault::Unusable(format!("the device answered with <{}>, not a diff", body.name()))),
        }
    }

    pub fn check(&mut self, excused: &Excused) -> Attempt<()> {
        let request = Element::new("commit-configuration").flag("check");
        self.call_excusing(request, excused).map(drop).map_err(|fault| fault.named("CommitError"))
    }

    pub fn commit(&mut self, commit: Commit) -> Attempt<Reply> {
        let reply = self
            .call_excusing(commit.request, &commit.excused)
            .map_err(|fault| fault.named("CommitError"))?;
        self.link.is_edited = false;
        Ok(reply)
    }

    pub fn discard(&mut self) -> Attempt<()> {
        self.load(Edit::rollback(0)?)?;
        self.link.is_edited = false;
        Ok(())
    }

    /// After a failure, leaves no change or lock of ours behind. Changes that only others made are theirs to keep.
    pub fn abandon(&mut self) {
        self.may_connect = false;
        if self.link.is_edited
            && let Err(fault) = self.discard()
        {
            log::warn!("{}: the candidate could not be discarded: {fault}", self.host());
        }
        if self.link.is_locked {
            match self.unlock() {
                Ok(()) => self.link.broken = Some(Break::Abandoned),
                Err(_) => self.link.hang_up(),
            }
        }
    }

    /// Runs `work` on an open database, and closes that, which drops whatever was not committed.
    pub fn transaction<T>(&mut self, mode: &Mode, work: impl FnOnce(&mut Self) -> T) -> Attempt<T> {
        let open = Element::new("open-configuration");
        match mode {
            Mode::Exclusive => self.lock()?,
            Mode::Copy(kind) => _ = self.call_excusing(open.flag(*kind), &Excused::All)?,
            Mode::Dynamic => _ = self.call(open.flag("dynamic"))?,
            Mode::Ephemeral(None) => _ = self.call(open.flag("ephemeral"))?,
            Mode::Ephemeral(Some(instance)) => _ = self.call(open.leaf("ephemeral-instance", instance))?,
        }
        let was_edited = self.link.is_edited;
        let outcome = work(self);
        self.link.is_edited = was_edited;
        let closed = match mode {
            Mode::Exclusive => self.unlock(),
            _ => self.call(Element::new("close-configuration")).map(drop),
        };
        // The end of the session closes it as well.
        if closed.is_err() {
            self.link.hang_up();
        }
        Ok(outcome)
    }
}
