//! `inotify`: changes to files and directories, as the kernel reports them.

mod rule;
mod watches;

use std::os::fd::BorrowedFd;

use brine_runtime::prelude::*;

use self::rule::Rule;
use self::watches::Watches;
use crate::beacon::Beacon;
use crate::settings::{Settings, dict_or};

struct Inotify {
    name: Str,
    rules: Vec<Rule>,
    coalesces: bool,
    watches: Option<Watches>,
}

pub fn read(settings: &Settings) -> Result<Box<dyn Beacon>> {
    let files = settings.require("files", "Configuration for inotify beacon must include files.")?;
    dict_or(&files, "Configuration for inotify beacon invalid, files must be a dict.")?;
    let sections =
        settings.sections("files", "Configuration for inotify beacon must be a list of dictionaries.")?;
    let rules =
        sections.iter().map(|(path, options)| Rule::read(settings, path, options)).collect::<Result<_>>()?;
    settings.expect(&["files", "coalesce"]);
    Ok(Box::new(Inotify {
        name: settings.name.clone(),
        rules,
        coalesces: settings.flag("coalesce"),
        watches: None,
    }))
}

impl Beacon for Inotify {
    fn prompt(&mut self, _: &Context) -> Result<Option<BorrowedFd<'_>>> {
        if self.watches.is_none() {
            self.watches = Some(Watches::start(self.name.clone(), self.rules.clone())?);
        }
        Ok(self.watches.as_ref().map(Watches::descriptor))
    }

    fn check(&mut self, _: &Context) -> Result<Vec<Dict>> {
        self.watches.as_mut().map_or(Ok(Vec::new()), Watches::read)
    }

    fn coalesces(&self) -> bool {
        self.coalesces
    }
}
