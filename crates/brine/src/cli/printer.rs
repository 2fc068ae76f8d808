//! The output flags, and printing through the outputter that they choose.

use std::cell::RefCell;
use std::fs::File;
use std::io::{self, BufWriter, IsTerminal, Write};
use std::path::PathBuf;

use brine_config::Config;
use brine_output::Options;
use brine_value::{Dict, Error, Result, Value};
use clap::Args;

#[derive(Args)]
#[command(next_help_heading = "Output")]
pub struct OutputFlags {
    /// The format: highstate, nested, json, yaml, txt, raw, quiet, ...
    #[arg(long = "out", alias = "output", value_name = "FORMAT")]
    pub output: Option<String>,
    /// Spaces to indent by; a negative number puts everything on one line
    #[arg(long = "out-indent", alias = "output-indent", value_name = "N", allow_negative_numbers = true)]
    output_indent: Option<i64>,
    /// Write the output to a file
    #[arg(long = "out-file", alias = "output-file", value_name = "FILE")]
    output_file: Option<PathBuf>,
    /// Add to that file instead of replacing it
    #[arg(long = "out-file-append", alias = "output-file-append")]
    output_file_append: bool,
    /// Never use colour
    #[arg(long, alias = "no-colour")]
    no_color: bool,
    /// Use colour even when not on a terminal
    #[arg(long, alias = "force-colour")]
    force_color: bool,
    /// How much to show of each state: full, terse, mixed, changes or filter
    #[arg(long, alias = "state_output", value_name = "MODE")]
    state_output: Option<String>,
    /// False hides the states that succeeded without changes
    #[arg(long, alias = "state_verbose", value_name = "BOOL")]
    state_verbose: Option<String>,
    /// Show only the states that changed something
    #[arg(long = "output-diff")]
    state_output_diff: bool,
}

const BUFFER_BYTES: usize = 64 << 10;

pub struct Printer {
    /// The outputter that the operator chose.
    chosen: Option<String>,
    options: Options,
    sink: RefCell<BufWriter<Box<dyn Write + Send>>>,
    /// The sink, as an error names it.
    destination: String,
}

fn warn_if_unknown(state_output: &str) {
    const MODES: [&str; 5] = ["full", "terse", "mixed", "changes", "filter"];
    let mode = state_output.to_lowercase();
    if !MODES.contains(&mode.strip_suffix("_id").unwrap_or(&mode)) {
        log::warn!(
            "There is no state_output '{state_output}'; it takes {}, or one with _id",
            MODES.join(", ")
        );
    }
}

impl Printer {
    /// Make it before the work starts, so that a bad format or file loses no result.
    pub fn new(flags: &OutputFlags, config: &Config) -> Result<Self> {
        let on_terminal = || flags.output_file.is_none() && io::stdout().is_terminal();
        let wants_color = config.get("color").is_none_or(|color| color.is_true());
        let opts = Dict::new();
        opts.insert("color", flags.force_color || (!flags.no_color && wants_color && on_terminal()));
        let given = [
            ("output_indent", Value::from(flags.output_indent)),
            ("state_output", flags.state_output.as_ref().into()),
            (
                "state_verbose",
                flags.state_verbose.as_ref().map(|on| !on.eq_ignore_ascii_case("false")).into(),
            ),
            ("state_output_diff", flags.state_output_diff.then_some(true).into()),
        ];
        given
            .into_iter()
            .filter(|(_, value)| !value.is_none())
            .for_each(|(name, value)| opts.insert(name, value));
        let opts = brine_runtime::over_settings(opts, config.clone().into());
        if let Some(mode) = opts.get("state_output").filter(Value::is_true) {
            warn_if_unknown(&mode.to_str());
        }
        let options = Options::from_opts(&opts);

        let chosen = flags.output.clone().or_else(|| config.text("output").map(|name| name.to_string()));
        if let Some(name) = &chosen {
            brine_output::format(name, &Dict::new().into(), &options)?;
        }
        let (sink, destination): (Box<dyn Write + Send>, String) = match &flags.output_file {
            Some(path) => {
                let append = flags.output_file_append;
                let opened =
                    File::options().create(true).write(true).append(append).truncate(!append).open(path);
                let file =
                    opened.map_err(|cause| Error::io(format_args!("open {}", path.display()), cause))?;
                (Box::new(file), path.display().to_string())
            }
            None => (Box::new(super::live::Stdout), "the output".into()),
        };
        Ok(Self {
            chosen,
            options,
            sink: RefCell::new(BufWriter::with_capacity(BUFFER_BYTES, sink)),
            destination,
        })
    }

    /// Prints with the chosen outputter, else the one that the function `suggested`, else `nested`.
    pub fn print(&self, data: &Value, suggested: Option<&str>) -> Result<()> {
        self.queue(data, suggested).and_then(|()| self.flush())
    }

    /// As [`Self::print`], but the text may wait for [`Self::flush`].
    pub fn queue(&self, data: &Value, suggested: Option<&str>) -> Result<()> {
        // As in Salt, `highstate` is left to the functions that answer in its shape.
        let chosen = self.chosen.as_deref().filter(|name| *name != "highstate");
        let text = brine_output::format(chosen.or(suggested).unwrap_or("nested"), data, &self.options)?;
        self.check(self.sink.borrow_mut().write_all(text.as_bytes()))
    }

    pub fn flush(&self) -> Result<()> {
        self.check(self.sink.borrow_mut().flush())
    }

    fn check(&self, written: io::Result<()>) -> Result<()> {
        match written {
            Err(cause) if cause.kind() != io::ErrorKind::BrokenPipe => {
                Err(Error::io(format_args!("write {}", self.destination), cause))
            }
            _ => Ok(()),
        }
    }
}
