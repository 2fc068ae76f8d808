//! The `lvm` functions and states: physical volumes, volume groups and logical volumes.

mod display;
mod groups;
mod logical;
mod physical;
mod states;

use brine_runtime::prelude::*;
use brine_toolkit::tool;

use crate::words::operand;

pub static FUNCTIONS: Module = Module::new(
    "lvm",
    &[
        &display::VERSION,
        &display::FULLVERSION,
        &display::PVDISPLAY,
        &display::VGDISPLAY,
        &display::LVDISPLAY,
        &physical::PVCREATE,
        &physical::PVREMOVE,
        &physical::PVRESIZE,
        &groups::VGCREATE,
        &groups::VGEXTEND,
        &groups::VGREMOVE,
        &logical::LVCREATE,
        &logical::LVREMOVE,
        &logical::LVRESIZE,
        &logical::LVEXTEND,
    ],
)
.when(|view| {
    tool::needs(
        view,
        "lvm",
        "The linux_lvm execution module cannot be loaded: the lvm binary is not in the path.",
    )
});

pub static STATES: Module = Module::new(
    "lvm",
    &[
        &states::PV_PRESENT,
        &states::PV_ABSENT,
        &states::VG_PRESENT,
        &states::VG_ABSENT,
        &states::LV_PRESENT,
        &states::LV_ABSENT,
    ],
)
.when(|view| tool::needs(view, "lvm", "lvm command not found"))
.failing_plainly();

/// A command line for one of the LVM tools.
struct Call {
    program: &'static str,
    words: Vec<String>,
}

impl Call {
    fn new(program: &'static str) -> Self {
        Self { program, words: Vec::new() }
    }

    fn options<T: ToString>(mut self, words: impl IntoIterator<Item = T>) -> Self {
        self.words.extend(words.into_iter().map(|word| word.to_string()));
        self
    }

    fn operands<T: AsRef<str>>(mut self, words: impl IntoIterator<Item = T>) -> Result<Self> {
        for word in words {
            self.words.push(operand(word.as_ref())?.into());
        }
        Ok(self)
    }

    /// Answers the tool's questions with yes, or else with no.
    fn agreeing(self, force: bool) -> Self {
        self.options([if force { "--yes" } else { "-qq" }])
    }

    /// Passes on the keyword arguments that are long options of the tool, with a value or without.
    fn keywords(mut self, Keywords(given): &Keywords, valued: &[&str], bare: &[&str]) -> Self {
        for (name, value) in given.pairs().iter().filter(|(_, value)| !value.is_none()) {
            let name = name.to_str();
            if valued.contains(&&*name) {
                // YAML reads an unquoted `yes` or `no` as a boolean.
                let value = value
                    .as_bool()
                    .map_or_else(|| value.to_string(), |yes| if yes { "y" } else { "n" }.into());
                self.words.extend([format!("--{name}"), value]);
            } else if bare.contains(&&*name) {
                self.words.extend(value.is_true().then(|| format!("--{name}")));
            } else if !name.starts_with("__") {
                log::warn!("{} has no use for the argument '{name}'", self.program);
            }
        }
        self
    }

    /// The complaint, if it fails.
    fn run(self, context: &Context) -> Result<Option<String>> {
        let output = context.writer().run(&tool::command(context, self.program)?.args(self.words))?;
        Ok((!output.succeeded()).then(|| output.stderr_text().trim().into()))
    }

    /// The complaint or else `success`, under the key by which the functions return it.
    fn report(self, context: &Context, success: String) -> Result<Dict> {
        Ok(dict! { format!("Output from {}", self.program) => self.run(context)?.unwrap_or(success) })
    }
}
