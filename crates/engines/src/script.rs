//! `script`: runs a command again and again, and fires an event for each line that it prints.

use std::collections::HashMap;
use std::process::Stdio;
use std::time::Duration;

use brine_text::shell;
use brine_value::{Data, Error, Result, Str, Value, bail, json};
use rustix::process::{Pid, Signal, kill_process_group};
use tokio::io::{AsyncBufReadExt, AsyncRead, AsyncReadExt, BufReader};
use tokio::process::{Child, Command};

use crate::{Bus, Engine, Kind, Options, Permitted, Running};

pub const SCRIPT: Kind = Kind { name: "script", read };

struct Script {
    program: String,
    arguments: Vec<String>,
    parse: fn(&str) -> Result<Value>,
    interval: Duration,
    /// With `onchange`, the data that each tag last had.
    last: Option<HashMap<Str, Data>>,
}

fn read(options: &mut Options) -> Result<Box<dyn Engine>> {
    let mut words = shell::split(&options.take::<String>("cmd")?.unwrap_or_default())?.into_iter();
    let Some(program) = words.next() else { bail!(Config, "It needs a 'cmd'") };
    let parse = match options.take::<String>("output")?.as_deref() {
        None | Some("json") => json::load,
        Some("yaml") => brine_yaml::load,
        Some(other) => {
            bail!(Config, "Unknown serializer `{other}` found for output option; use json or yaml")
        }
    };
    let Ok(interval) = Duration::try_from_secs_f64(options.take("interval")?.unwrap_or(1.0)) else {
        bail!(Config, "The option 'interval' must be a number of seconds");
    };
    let last = options.take("onchange")?.unwrap_or(false).then(HashMap::new);
    Ok(Box::new(Script { program, arguments: words.collect(), parse, interval, last }))
}

/// Dropping it ends a script that is still running, with all that the script started.
struct Group(Child);

impl Drop for Group {
    fn drop(&mut self) {
        if let Some(leader) = self.0.id().and_then(|id| Pid::from_raw(id.try_into().ok()?)) {
            _ = kill_process_group(leader, Signal::TERM);
        }
    }
}

impl Engine for Script {
    fn run<'a>(&'a mut self, bus: &'a Bus) -> Running<'a> {
        Box::pin(async move {
            loop {
                self.run_once(bus).await?;
                tokio::time::sleep(self.interval).await;
            }
        })
    }
}

impl Script {
    async fn run_once(&mut self, bus: &Bus) -> Result<()> {
        let program = self.program.clone();
        let failed = |cause| Error::io(format_args!("run {program}"), cause);
        let mut command = Command::new(&program);
        command.args(&self.arguments).stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut group = Group(command.process_group(0).spawn().map_err(failed)?);
        let (Some(output), Some(errors)) = (group.0.stdout.take(), group.0.stderr.take()) else {
            bail!(Os, "Cannot read what {program} prints");
        };
        let complaints = async {
            let mut errors = BufReader::new(errors);
            while let Some(line) = next_line(&mut errors, bus).await? {
                log::warn!("{program} printed: {line}");
            }
            Ok(())
        };
        tokio::try_join!(self.relay(BufReader::new(output), bus), complaints)?;
        // A script that reports a fault by its status is still due again after `interval`.
        let status = group.0.wait().await.map_err(failed)?;
        if !status.success() {
            log::error!("The script engine's {program} ended with {status}");
        }
        Ok(())
    }

    async fn relay(&mut self, mut output: BufReader<impl AsyncRead + Unpin>, bus: &Bus) -> Result<()> {
        let mut events = Vec::new();
        while let Some(line) = next_line(&mut output, bus).await? {
            match self.event(&line, bus) {
                Ok(event) => events.extend(event),
                Err(error) => log::error!("The script engine skipped a line from {}: {error}", self.program),
            }
            // Lines that came together are stored together.
            if !output.buffer().contains(&b'\n') {
                let fired = bus.fire(std::mem::take(&mut events)).await;
                fired.inspect_err(|_| self.last.iter_mut().for_each(HashMap::clear))?;
            }
        }
        Ok(())
    }

    fn event(&mut self, line: &str, bus: &Bus) -> Result<Option<Permitted>> {
        if line.is_empty() {
            return Ok(None);
        }
        let entry = (self.parse)(line)?;
        let Some(tag) = entry.get("tag").filter(Value::is_true).map(|tag| tag.to_str()) else {
            bail!(Value, "It is not a dict with a 'tag'");
        };
        let data =
            entry.get("data").filter(|data| !data.is_none()).unwrap_or_else(|| brine_value::dict! {}.into());
        if let Some(data) = data.as_dict().filter(|data| !data.is_empty() && !data.contains("id")) {
            data.insert("id", bus.id());
        }
        let data = data.freeze()?;
        let event = bus.event(&tag, data.clone())?;
        let is_repeated = self.last.as_mut().is_some_and(|last| last.insert(tag, data.clone()) == Some(data));
        Ok((!is_repeated).then_some(event))
    }
}

async fn next_line(source: &mut BufReader<impl AsyncRead + Unpin>, bus: &Bus) -> Result<Option<String>> {
    let (mut line, limit) = (Vec::new(), bus.max_event_size());
    let read = source.take(limit as u64 + 1).read_until(b'\n', &mut line).await;
    match read.map_err(|cause| Error::io("read what the script prints", cause))? {
        0 => Ok(None),
        length if length > limit => {
            bail!(Limit, "The script printed a line longer than max_event_size, {limit} bytes")
        }
        _ => Ok(Some(String::from_utf8_lossy(&line).trim_start_matches('\u{feff}').trim().into())),
    }
}
