//! The grains from `_grains`, kept between jobs, as they may be slow to work out.

use std::collections::HashMap;
use std::rc::Rc;
use std::sync::Arc;
use std::time::SystemTime;

use brine_runtime::Context;
use brine_value::{Data, Dict, Str, Value};
use parking_lot::Mutex;

use crate::catalog::File;

/// By minion id.
#[derive(Default)]
pub struct KeptGrains(Mutex<HashMap<Str, Entry>>);

struct Entry {
    /// `None` after a refresh.
    basis: Option<Arc<Basis>>,
    grains: Data,
}

/// What grains were worked out from. Another process, such as `salt-call`, may change it.
#[derive(PartialEq)]
struct Basis {
    modified: Vec<Option<SystemTime>>,
    written: Option<Data>,
}

impl KeptGrains {
    pub fn expire(&self, id: &str) {
        if let Some(entry) = self.0.lock().get_mut(id) {
            entry.basis = None;
        }
    }

    /// While one job works them out, others get the earlier ones, so a function that hangs holds up no more.
    pub fn get_or(&self, context: &Context, files: &[Rc<File>], work_out: impl FnOnce() -> Dict) -> Dict {
        let (id, basis) = (&context.node().id, Arc::new(Basis::of(context, files)));
        if let Some(entry) = self.0.lock().get_mut(id) {
            if entry.basis.as_ref() == Some(&basis) {
                return entry.grains.thaw_dict();
            }
            entry.basis = Some(basis.clone());
        }
        let grains = work_out();
        let mut entries = self.0.lock();
        let is_latest = |entry: &Entry| entry.basis.as_ref().is_some_and(|it| Arc::ptr_eq(it, &basis));
        if entries.get(id).is_none_or(is_latest)
            && let Ok(frozen) = context.job().cancel.check().and_then(|()| Value::from(&grains).freeze())
        {
            entries.insert(id.clone(), Entry { basis: Some(basis), grains: frozen });
        }
        grains
    }
}

impl Basis {
    fn of(context: &Context, files: &[Rc<File>]) -> Self {
        let modified = |file: &Rc<File>| file.path.metadata().and_then(|it| it.modified()).ok();
        let written = files.first().and_then(|_| context.node().grains.written());
        Self {
            modified: files.iter().map(modified).collect(),
            written: written.and_then(|written| Value::from(written).freeze().ok()),
        }
    }
}
