//! What a job tells someone who is watching it. A job that nobody watches pays for none of it.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use brine_value::{Result, Str};
use parking_lot::{Mutex, MutexGuard};

use crate::{Node, Template, View};

/// The job writes here and never waits. The watcher looks when it likes.
#[derive(Clone, Default)]
pub struct Observer(Arc<Mutex<Notes>>);

#[derive(Default)]
struct Notes {
    step: Option<String>,
    renders: HashMap<String, Duration>,
}

impl Observer {
    /// `node`, whose jobs this then observes.
    pub fn attach(&self, node: Node) -> Node {
        Node { attachments: node.attachments.with(self.clone()), ..node }
    }

    /// The latest step, unless it has been taken before.
    pub fn take_step(&self) -> Option<String> {
        self.notes().step.take()
    }

    /// The milliseconds spent on each template and on what it imports, slowest first.
    pub fn render_times(&self) -> Vec<(Str, f64)> {
        let in_milliseconds =
            |(name, time): (&String, &Duration)| (Str::from(&**name), time.as_secs_f64() * 1000.0);
        let mut times: Vec<_> = self.notes().renders.iter().map(in_milliseconds).collect();
        times.sort_by(|(_, first), (_, second)| second.total_cmp(first));
        times
    }

    fn notes(&self) -> MutexGuard<'_, Notes> {
        self.0.lock()
    }
}

impl View {
    /// Says what the job is about to do.
    pub fn note_step(&self, describe: impl FnOnce() -> String) {
        if let Some(observer) = self.node().attachments.get::<Observer>() {
            let step = self.finder().text(describe());
            observer.notes().step = Some(step);
        }
    }

    pub(crate) fn observe_render<T>(
        &self,
        template: &Template,
        render: impl FnOnce() -> Result<T>,
    ) -> Result<T> {
        let render = || render().map_err(|error| self.finder().excerpts(error));
        let observer = self.node().attachments.get::<Observer>().filter(|_| !template.name.is_empty());
        let Some(observer) = observer else { return render() };
        if self.running_state().is_none() {
            self.note_step(|| format!("Rendering {}", template.name));
        }
        let (start, rendered) = (Instant::now(), render());
        let (time, name) = (start.elapsed(), self.finder().text(template.name.into()));
        *observer.notes().renders.entry(name).or_default() += time;
        rendered
    }
}
