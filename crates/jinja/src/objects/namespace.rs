//! `namespace()`, whose attributes `set` can change from any scope.

use std::rc::Rc;

use brine_text::suggest;
use brine_value::{Dict, Object, Result, Value};

use crate::runtime::Cyclic;
use crate::{Dynamic, Runtime};

pub struct Namespace(pub Rc<Dict>);

impl Namespace {
    pub fn new(runtime: &Runtime, attributes: Dict) -> Self {
        let attributes = Rc::new(attributes);
        runtime.release_at_end(Rc::<Dict>::downgrade(&attributes));
        Self(attributes)
    }
}

impl Cyclic for Dict {
    fn release(&self) {
        let entries = std::mem::take(&mut *self.entries_mut());
        drop(entries);
    }
}

impl Object for Namespace {
    fn type_name(&self) -> &'static str {
        "Namespace"
    }

    fn repr(&self) -> String {
        super::guarded_repr(self.0.id(), || format!("<Namespace {:?}>", self.0))
    }
}

impl Dynamic for Namespace {
    fn attribute(&self, _: &Runtime, name: &str) -> Result<Option<Value>> {
        Ok(self.0.get(name))
    }

    fn class_path(&self) -> &'static str {
        "jinja2.utils.Namespace"
    }

    fn hint(&self, name: &str) -> Option<String> {
        let known = suggest::closest(name, self.0.keys().iter().map(Value::to_str))?;
        Some(format!("did you mean '{known}'?"))
    }
}
